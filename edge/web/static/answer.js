// The card that says what was found, or what the device is doing, and what to do next.

import { sentence } from "./api.js";
import { newExam, send } from "./commands.js";
import { button } from "./controls.js";
import { h, icon } from "./dom.js";
import { FINDINGS, clock, percent, size, subject, tone } from "./format.js";
import { faults } from "./head.js";
import { state, update, view } from "./state.js";

const MODES = { single: "single scan", two_frequency: "two frequencies", change: "against the baseline" };
const NO_STATUS = {
  connecting: ["Connecting", ""],
  lost: ["No connection", "The device does not answer. Check its power and the network."],
  unpaired: ["Not paired", "Scan the device's pairing code with this phone's camera."],
};
const say = (headline, meaning, advice) => ({ headline, meaning, advice });

export function card({ tone, symbol, headline, meaning, reason, advice, left_out, extra = [], origin }, heading = "h1#headline") {
  return h("article.card.answer", { "data-tone": tone },
    h(heading, { class: headline.length > 14 && "long", tabindex: -1, "aria-live": "polite" }, symbol && icon(symbol), headline),
    meaning && h("p.meaning", null, meaning),
    reason && h("p.reason", null, sentence(reason)),
    advice && h("p.advice", null, advice),
    left_out && h("p.fine", null, left_out),
    ...extra,
    origin && h("p.origin.fine", null, origin));
}

export function answer(status) {
  if (!status) return say(...NO_STATUS[state.link === "up" ? "connecting" : state.link]);
  if (status.unconfirmed) return question(status);
  if (followsMonitor(status)) return monitoring(status);
  if (!status.verdict) return waiting(status);
  const { kind, age_seconds, wording } = status.latest;
  const shown = worded(status.verdict, wording, kind === "scan" ? `${age_seconds} s ago` : "live");
  const correct = () => update({ dialog: { kind: "side", side: status.weak_side ?? "" } });
  if (status.verdict.conflict) shown.extra = [button("", "Correct the weak side", correct)];
  if (status.verdict.probabilities && faults(status)) shown.reason = `${sentence(shown.reason)} ${faults(status)}`.trim();
  return shown;
}

/** A tank with no baseline of the operator's has only its verdicts to go by. */
export function followsMonitor({ monitor, verdict, watching, activity }) {
  if (!monitor || activity === "baseline") return false;
  if (!watching) return monitor.seconds > 0 && view() === "monitor" && activity !== "scan";
  return !(verdict && verdict.mode !== "change" && !monitor.finding && !monitor.smallest_ml);
}

export function worded(verdict, wording, when) {
  const threshold = verdict.probabilities && `Bleed threshold ${percent(verdict.threshold)}`;
  const origin = [threshold, MODES[verdict.mode], when].filter(Boolean).join(" · ");
  return { ...wording, tone: tone(verdict), symbol: verdict.verdict, reason: verdict.reason, extra: [odds(verdict)], origin };
}

function odds({ probabilities, threshold, mode }) {
  const names = { bleed: "Bleed", ischemia: "Ischemia", none: mode === "change" ? "No change" : "Neither" };
  const row = ([finding, name]) => h("div", { "data-tone": finding },
    h("span", null, name),
    h("i", null, h("u", { style: `width: ${100 * probabilities[finding]}%` }), finding === "bleed" && h("s", { style: `left: ${100 * threshold}%` })),
    h("b", null, percent(probabilities[finding])));
  return probabilities && h("div.odds", null, Object.entries(names).map(row));
}

function question(status) {
  const choices = h("div.row", null, button("", "Same subject", () => send("POST", "same-subject")), button("", "Someone else", newExam));
  const advice = `Put the ${status.worn} on. Is it on the subject of ${subject(status.code, status.exam)}?`;
  return { ...say("Same subject?", `The ${status.worn} came off, or is on someone else.`, advice), tone: "inconclusive", extra: [choices] };
}

export const smallest = ({ smallest_ml }) => smallest_ml && `Smallest bleed that would show: ${Math.round(smallest_ml)} mL`;

function monitoring(status) {
  const { monitor, times, watching, flowing, worn } = status;
  const { finding, condition } = monitor;
  let shown;
  if (!watching) shown = say("Monitoring is off", "Nothing is being watched.", `Check that the ${worn} is on this subject, and press Go on.`);
  else if (!flowing && !status.problems.length) shown = say("Catching up", "An alarm may come late.", "If this lasts, tell whoever set up this device.");
  else if (!flowing) shown = say("No signal", "Nothing is being watched.", "Check the front end's cable and power.");
  else if (condition === "bad_signal") {
    shown = { ...say("Bad signal", "Nothing is being watched.", `Check the ${worn}, the gel and the leads.`), tone: condition, reason: monitor.reason };
  } else if (condition === "inconclusive") {
    shown = { ...say("Inconclusive", "A bleed could be missed.", `Check the ${worn}, and keep the subject still.`), tone: condition, reason: monitor.reason };
  } else if (condition === "movement") shown = say("Movement", "These frames are left out.", "Monitoring goes on when the subject is still.");
  else if (condition === "starting") shown = say("Monitoring", "", "Keep the subject still.");
  else shown = { ...say("No change", "A bleed that was there at the baseline does not show.", "Leave it running."), tone: "none" };
  const live = watching && flowing;
  const visible = live && monitor.smallest_ml ? smallest(monitor) : status.three_d && "Smallest bleed that would show: not known now";
  const origin = [visible, live ? faults(status) : `Last watched at ${clock(times, monitor.seconds)}`].filter(Boolean).join(" · ");
  if (!finding) return { ...shown, symbol: shown.tone, origin };
  const calm = live && condition === "watching";
  const growth = finding.growth_ml_per_hour >= 5 && `Growing by about ${Math.round(finding.growth_ml_per_hour)} mL an hour.`;
  const since = `since about ${clock(times, Math.max(finding.since_seconds, 0))}`;
  return {
    ...say(FINDINGS[finding.cause], sentence([size(finding), since].filter(Boolean).join(", "))),
    tone: finding.cause,
    symbol: finding.cause === "change" ? "inconclusive" : finding.cause,
    reason: calm ? growth : `${shown.headline}. ${shown.meaning}`.trim(),
    advice: calm ? "Tell whoever is responsible for the subject, and leave it running." : shown.advice,
    origin,
  };
}

function waiting(status) {
  const { worn, activity, connected, flowing } = status;
  if (status.interrupted) {
    const advice = connected ? faults(status) || "Check the contacts, and start again." : "Check the front end's cable and power.";
    return say("Interrupted", "The front end was lost before the frames were in. Nothing was stored.", advice);
  }
  if (!connected) return say("No front end", "Check its cable and power. It reconnects by itself.");
  if (activity === "idle") return say("Ready", `Place the ${worn}, then ${view() === "monitor" ? "take a baseline" : "check the contacts"}.`);
  if (!flowing) return say("Waiting for frames", "No verdict is current.");
  const doing = { scan: "Scanning", baseline: "Taking the baseline", monitor: "Monitoring" }[activity];
  if (doing) return say(doing, "Keep the subject still.");
  if (faults(status)) return say(`Fix the ${worn}`, faults(status), "Check the gel, the fit and the leads.");
  if (status.electrodes.some(({ state }) => state !== "good")) {
    return say("Contacts unclear", "The dashed electrodes cannot be judged.", "Check them all, or scan to see why.");
  }
  return say(`${sentence(worn).slice(0, -1)} is good`, view() === "monitor" ? "Take a baseline to watch for change." : "Press Scan.");
}
