// The Scan and Monitor screens. Every button has a place of its own, which no other ever takes.

import { answer, card, followsMonitor } from "./answer.js";
import { begin } from "./commands.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { drawing } from "./drawings.js";
import { faults, head } from "./head.js";
import { state, update, view } from "./state.js";

export function live() {
  const { status } = state;
  const monitor = view() === "monitor";
  const shown = status && !status.unconfirmed;
  const followed = shown && followsMonitor(status);
  const second = status?.times.seconds;
  const slices = drawing("slices", followed && status.three_d && !faults(status) && status.exam_key, "slices.svg", status?.monitor?.seconds);
  const trend = drawing("trend", monitor && status?.times.started && status.exam_key, "trend.svg", `${second} ${status?.events}`);

  // In a head, one window's picture is mostly drift, so it is not shown beside the monitor's answer.
  const pictured = shown && status.verdict?.probabilities && !(followed && status.three_d);
  const scan = status?.latest?.kind === "scan" && status.latest.number;
  const of = pictured && `${status.exam_key} ${status.verdict.verdict} ${scan}`;
  const picture = drawing("picture", of, "picture.svg", status?.counters.verdicts);
  const profiles = drawing("profiles", !monitor && of, "profiles.svg", status?.counters.verdicts);

  return h("main#live", { class: [monitor && "monitor", slices && "sliced"].filter(Boolean).join(" ") },
    h("div#cards", { tabindex: 0, role: "group", "aria-label": "The answer and its pictures" },
      card(answer(status)),
      monitor && h("figure#trend-card.card", null,
        h("div#trend-holder", null, trend ? h("img#trend", { src: trend, alt: "The volume of each finding against the time of day" }) : h("p.fine", null, "The trend appears here."))),
      h("figure#subject", null, slices ? h("img#slices", { src: slices, alt: "Three slices through the largest change" }) : head(status, picture)),
      profiles && h("figure#profiles-card.card", null, h("img#profiles", { src: profiles, alt: "VHED profiles across and along the head" }))),
    h("div#actions.row", null, monitor ? monitorButtons(status) : scanButtons(status)));
}

/** It is off while it could do nothing, and while it is not known who is being measured. */
function command(status, name, label, primary, useful = true) {
  const starts = name !== "stop";
  const possible = status && useful && status.activity !== (starts ? name : "idle");
  const blocked = starts && (!status?.connected || (status.unconfirmed && name !== "contacts"));
  return button(`#${name}${primary ? ".primary" : ""}`, label, possible && !blocked && (() => begin(name)));
}

const scanButtons = (status) => [
  command(status, "stop", "Stop"),
  command(status, "contacts", "Check contacts"),
  command(status, "scan", "Scan", true),
];

const monitorButtons = (status) => [
  command(status, "stop", "Stop"),
  button("#mark", "Mark", status?.exam && (() => update({ dialog: { kind: "mark", text: "" } }))),
  command(status, "baseline", state.known?.baseline ? "New baseline" : "Take baseline", !state.known?.baseline),
  command(status, "monitor", "Go on", state.known?.baseline && !state.known.watching, status?.baseline && !status.watching),
];
