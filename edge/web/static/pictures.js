// Drawings made by the daemon. Each is shown only while the outcome that it was fetched for stands.

import { $, show } from "./dom.js";

const REFRESH_MS = 1000;

class Drawing {
  constructor(name, attribute) {
    Object.assign(this, { name, attribute, subject: null, version: null, loaded: null, asked: 0, busy: false });
  }

  /** A new `subject` hides the old drawing at once; a new `version` replaces it in good time. */
  update(subject, version) {
    if (subject !== this.subject) Object.assign(this, { subject, version: null, loaded: null, asked: 0 });
    if (subject && version !== this.version && !this.busy && Date.now() - this.asked > REFRESH_MS) {
      this.load(subject, version);
    }
    return Boolean(subject) && this.loaded === subject;
  }

  async load(subject, version) {
    Object.assign(this, { asked: Date.now(), busy: true });
    const response = await fetch(`api/${this.name}.svg`, { signal: AbortSignal.timeout(5000) }).catch(() => null);
    const text = response?.ok && (await response.text().catch(() => null));
    this.busy = false;
    if (!text || subject !== this.subject) return;
    $(`#${this.name}`).setAttribute(this.attribute, `data:image/svg+xml,${encodeURIComponent(text)}`);
    Object.assign(this, { version, loaded: subject });
    document.dispatchEvent(new Event("drawn"));
  }
}

const picture = new Drawing("picture", "href");
const profiles = new Drawing("profiles", "src");
const trend = new Drawing("trend", "src");

/** Returns whether the head now holds a picture. */
export function drawPictures(status, view) {
  const outcome = view !== "exams" && status?.verdict?.probabilities && `${status.exam} ${status.verdict.verdict}`;
  const version = status?.counters.verdicts;
  const pictured = picture.update(outcome, version);
  show("#picture", pictured);
  show("#outline", !pictured);
  show("#profiles-card", profiles.update(view === "scan" && outcome, version));
  show("#trend-card", trend.update(view === "monitor" && status?.exam !== undefined && `${status.exam}`, version));
  return pictured;
}
