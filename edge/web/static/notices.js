// The header and the notices, which are on every screen.

import { acknowledge, giveTime, phoneOffset, play } from "./commands.js";
import { act, button, failure } from "./controls.js";
import { h } from "./dom.js";
import { clock, date, subject, zone } from "./format.js";
import { outOfSight, state, update, view } from "./state.js";

const CLOCK_SLACK_SECONDS = 90;

export function header() {
  const { known, demo } = state;
  const facts = known && [known.baseline ? "Has a baseline" : "No baseline", known.weak_side && `weak ${known.weak_side}`];
  const option = (name) => h("option", { value: name }, `Case: ${name}`);
  return h("header", null,
    h("p#standing", null,
      h("b", null, "Research use only"),
      known?.emulated && h("span.tag.marked", null, "Emulated"),
      known && h("span.tag", null, `Model ${known.model}`)),
    h("p#whose", null,
      known && view() === "exams" && h("span", null, "Open now:"),
      known && h("b#exam-name", null, subject(known.code, known.exam)),
      known && h("span#exam-facts", null, facts.filter(Boolean).join(" · "))),
    demo.cases.length > 0 &&
      h("select#case", { "aria-label": "The emulator's case", value: demo.case, onchange: ({ target }) => act(() => play(target.value)) },
        demo.cases.map(option)));
}

/** Without the daemon an alarm cannot be acknowledged, so it stays as it was. */
export function alarm() {
  const { known, status } = state;
  if (!known?.alarm) return null;
  const { message, exam, seconds } = known.alarm;
  const when = exam !== known.exam ? `in exam ${exam}:` : known.times.started && `at ${clock(known.times, seconds)}:`;
  const more = known.alarms > 1 && ` (${known.alarms - 1} more)`;
  return h("div.alarm", { role: "alert" },
    h("p", null, h("b", null, "Alarm"), " ", when, " ", message, more),
    button("", "Acknowledge", status && (() => acknowledge(known.alarm))));
}

export function notices() {
  const texts = [...(state.status?.notices ?? []), outOfSight() && "Monitoring is out of sight: this page has lost the device."];
  const soundMatters = state.known?.alarm || state.known?.watching;
  return h("section#notices", { "aria-label": "Notices" },
    !state.dialog && alarm(),
    h("ul#problems", { "aria-live": "polite" }, texts.filter(Boolean).map((text) => h("li.notice", null, text))),
    !state.dialog && failure(),
    // Any touch turns the sound on, so this button need do nothing itself.
    !state.sound && soundMatters && h("div#sound.notice", null, h("p", null, "Sound is off: no alarm will be heard here."), button("", "Turn on", () => {})),
    clockOffer());
}

function clockOffer() {
  const times = state.status?.times;
  if (!times || state.clockDeclined || state.known.alarm) return null;
  if (Math.abs(times.now - Date.now() / 1000) < CLOCK_SLACK_SECONDS && times.utc_offset_minutes === phoneOffset()) return null;
  return h("div#clock.notice", null,
    h("p", null, `The device's time is ${date({ ...times, started: times.now })} ${zone(times.utc_offset_minutes)}.`),
    button("", "Use this phone's", giveTime),
    button("", "Keep", () => update({ clockDeclined: true })));
}
