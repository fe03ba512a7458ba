// One stored exam: its findings, its trend, any moment of it, and its events.

import { card, smallest, worded } from "./answer.js";
import { call, sentence } from "./api.js";
import { ask } from "./commands.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { drawing } from "./drawings.js";
import { FINDINGS, clock, date, exactly, size, subject, zone } from "./format.js";
import { amendRecord, noteForm } from "./note.js";
import { state, update } from "./state.js";

const [LEFT, RIGHT] = [34, 20]; // the trend's margins
const SHORTEST_SECONDS = 60, PAGE = 100;
const LABELS = { alarm: "Alarm: ", mark: "Mark: " };

/** Opens on its gravest finding, or else on its end. */
export async function loadRecord(id) {
  const detail = await call("GET", `exams/${id}?limit=1`).catch((error) => ({ error }));
  amendRecord(id, { error: null, ...detail });
  const gravest = detail.findings?.findLast(({ cause }) => cause === "bleed") ?? detail.findings?.at(-1);
  if (detail.exam && state.record?.id === id && state.record.seconds === undefined) open(id, gravest?.largest_seconds ?? detail.exam.seconds);
}

async function open(id, seconds) {
  amendRecord(id, { seconds });
  // An event's time is rounded, so it may fall just before its own verdict's.
  const at = Math.max(seconds + 0.01, 0);
  const moment = await call("GET", `exams/${id}/moment?seconds=${at}`).catch(() => null);
  if (state.record?.seconds === seconds) amendRecord(id, { moment: moment && { ...moment, at } });
}

const openAndShow = (id, seconds) => open(id, seconds).then(() => document.getElementById("moment")?.scrollIntoView({ block: "nearest" }));

export function record() {
  const { id, exam, findings, events, error, outcome, listed = PAGE } = state.record;
  const back = h("a#back.button", { href: "#exams", "aria-label": "Back to all exams" }, "‹");
  const title = h("div.title", null, back, h("h1#headline", { tabindex: -1 }, exam ? subject(exam.code, id) : `Exam ${id}`));
  if (!exam) return h("main#record.archive", null, title, error && h("p.notice", null, error.message));
  const facts = [exam.emulated ? "Stored, emulated" : "Stored", `${date(exam)} ${zone(exam.utc_offset_minutes)}`, `model ${exam.setup.model}`];
  const link = (format, label) => h("a.button", { href: `api/exams/${id}/export.${format}`, target: format === "html" && "_blank" }, label);
  return h("main#record.archive", null,
    title,
    h("p#record-facts.fine", null, facts.join(" · ")),
    h("h2", null, "Findings"),
    findings.length ? h("ul#findings", null, findings.map((each) => finding(exam, each))) : h("p", null, "None. That alone does not exclude a bleed."),
    timeline(state.record),
    h("h2", null, "Events"),
    h("ul#events", null, events.slice(0, listed).map((each) => event(exam, each))),
    events.length > listed && button("", "Later events", () => amendRecord(id, { listed: listed + PAGE })),
    noteForm(state.record),
    h("div.row", null, link("html", "Report"), link("csv", "CSV"), link("json", "JSON")),
    h("div.row", null, button("", "Replay", () => replay(id)), button(".danger", "Delete", () => ask(`Delete exam ${id}?`, "Its frames go too, for good.", "Delete", () => remove(id)))),
    h("p#outcome", { role: "status" }, outcome));
}

function finding(exam, found) {
  const onset = found.since_seconds !== null && `Began about ${clock(exam, Math.max(found.since_seconds, 0))}.`;
  const largest = size(found) && sentence(`${found.volume_ml ? "largest: " : ""}${size(found)}`);
  const ended = found.ended_seconds !== null && `No longer seen from ${clock(exam, found.ended_seconds)}.`;
  return h("li", null, h("button.card", { "data-tone": found.cause, onclick: () => openAndShow(exam.id, found.largest_seconds) },
    h("b.toned", null, found.title),
    h("span.fine", null, exactly(exam, found.seconds)),
    h("p", null, [onset, largest, ended].filter(Boolean).join(" "))));
}

function event(exam, { event, seconds, message, cause, outcome }) {
  return h("li", null, h("button.event", { "data-tone": event === "alarm" ? cause : outcome, onclick: () => openAndShow(exam.id, seconds) },
    h("time.fine", null, exactly(exam, seconds)), h("span", null, LABELS[event], message)));
}

function timeline({ id, exam, monitored, seconds = 0, moment }) {
  const trend = drawing("history", monitored && id, `exams/${id}/trend.svg`, exam.seconds);
  const picture = drawing("past", moment?.latest && `${id} ${moment.at}`, `exams/${id}/picture.svg?seconds=${moment?.at}`);
  const onclick = ({ offsetX, currentTarget }) => {
    const share = (offsetX - LEFT) / (currentTarget.clientWidth - LEFT - RIGHT);
    open(id, Math.min(Math.max(share, 0) * Math.max(exam.seconds, SHORTEST_SECONDS), exam.seconds));
  };
  const slider = { type: "range", max: exam.seconds, step: "any", value: String(seconds), "aria-valuetext": exactly(exam, seconds) };
  return h("section.fields", { "aria-label": "Any moment" },
    monitored && h("figure.card", null, h("div#history-holder", { onclick }, trend && h("img#history", { src: trend, alt: "The volume of each finding against the time of day" }))),
    exam.seconds > 0 && h("label", null, `At ${exactly(exam, seconds)}`, h("input#when", { ...slider, oninput: ({ target }) => open(id, Number(target.value)) })),
    moment?.latest && h("div#moment", null, card(past(exam, moment), "h2"), picture && h("img#past", { src: picture, alt: "The picture of that moment" })));
}

/** What the monitor knew comes before one window's verdict. */
function past(exam, { latest: { entry, wording }, point }) {
  const shown = worded(entry.verdict, wording, `${entry.kind} ${entry.number} at ${exactly(exam, entry.seconds)}`);
  if (!point?.smallest_ml && !point?.volume_interval_ml) return { ...shown, advice: null };
  const origin = [smallest(point), `that window alone: ${wording.headline.toLowerCase()}`].filter(Boolean).join(" · ");
  return { tone: point.cause ?? "none", headline: FINDINGS[point.cause] ?? "No change", meaning: sentence(size(point)), origin };
}

async function replay(id) {
  amendRecord(id, { outcome: "Replaying…" });
  const result = await call("POST", `exams/${id}/replay`, undefined, 3_600_000).catch((error) => error);
  if (result instanceof Error) {
    const unreadable = "It cannot be replayed now: its frames or its model are missing, or another replay is running.";
    return amendRecord(id, { outcome: result.status === 409 ? unreadable : result.message });
  }
  const changed = result.same_model ? "" : " The model has changed since this exam.";
  amendRecord(id, { outcome: `Replayed, not live: ${result.agreeing} of ${result.verdicts} verdicts came out the same.${changed}` });
}

async function remove(id) {
  await call("DELETE", `exams/${id}`);
  const { [id]: _, ...drafts } = state.drafts;
  update({ drafts, list: { ...state.list, exams: state.list.exams?.filter((exam) => exam.id !== id) } });
  location.hash = "exams";
}
