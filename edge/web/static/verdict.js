// The verdict's card, or what the device is doing while there is none.

import { $, all, show, write } from "./dom.js";
import { faults } from "./head.js";

const MODES = { single: "single scan", two_frequency: "two frequencies", change: "against the baseline" };

/** Green is kept for a scan that finds nothing and rules a bleed out. "No change" never earns it. */
export function tone({ verdict, bleed_excluded, mode }) {
  return verdict === "none" && bleed_excluded && mode !== "change" ? "clear" : verdict;
}

/** Never rounded to a certainty. */
export function percent(probability) {
  if (probability < 0.001) return "<0.1%";
  return probability > 0.99 ? ">99%" : `${Number((100 * probability).toPrecision(2))}%`;
}

export function drawVerdict(status, view) {
  const verdict = status?.verdict;
  const words = verdict ? status.latest.wording : waiting(status, view);
  if (verdict) $("#verdict").dataset.tone = tone(verdict);
  else delete $("#verdict").dataset.tone;
  show("#symbol", verdict);
  if (verdict) $("#symbol use").setAttribute("href", `#i-${verdict.verdict}`);
  $("h1").classList.toggle("long", words.headline.length > 14);
  write("#headline", words.headline);
  write("#meaning", words.meaning);
  write("#reason", verdict?.reason ?? "");
  write("#advice", words.advice ?? "");
  write("#origin", verdict ? origin(verdict, status.latest) : "");
  show("#odds", verdict?.probabilities);
  if (verdict?.probabilities) drawOdds(verdict);
}

function drawOdds(verdict) {
  write("#none-name", verdict.mode === "change" ? "No change" : "Neither");
  $("#threshold").style.left = `${100 * verdict.threshold}%`;
  for (const row of all("#odds div")) {
    const probability = verdict.probabilities[row.dataset.finding];
    row.querySelector("u").style.width = `${100 * probability}%`;
    row.querySelector("b").textContent = percent(probability);
  }
}

function origin(verdict, latest) {
  const threshold = verdict.probabilities ? [`Bleed threshold ${percent(verdict.threshold)}`] : [];
  const when = latest.kind === "scan" ? `${latest.age_seconds} s ago` : "live";
  return [...threshold, MODES[verdict.mode], when].join(" · ");
}

function waiting(status, view) {
  const say = (headline, meaning) => ({ headline, meaning });
  if (status === undefined) return say("Connecting", "");
  if (status === null) return say("No connection", "The device does not answer. Check its power and the network.");
  if (!status.connected) return say("No front end", "Check its cable and power. It reconnects by itself.");
  if (status.activity === "idle") return say("Ready", "Place the belt, then check the contacts.");
  if (!status.flowing) return say("Waiting for frames", "No verdict is current.");
  if (status.activity !== "contacts") {
    const doing = { scan: "Scanning", baseline: "Taking the baseline", monitor: "Monitoring" };
    return say(doing[status.activity], "Keep the subject still.");
  }
  if (faults(status)) return { ...say("Fix the belt", faults(status)), advice: "Check the gel, the fit and the leads." };
  if (status.electrodes.some(({ state }) => state === "unknown")) {
    return say("Contacts unclear", "The signal is unsound. Scan to see why.");
  }
  return say("Belt is good", view === "monitor" ? "Take a baseline to watch for change." : "Press Scan.");
}
