// What the operator can have the daemon do. Each command names the exam that was on the screen.

import { call } from "./api.js";
import { act } from "./controls.js";
import { amend, state, update } from "./state.js";

export const send = (method, path, body) => call(method, `${path}?exam_key=${state.known.exam_key}`, body);
export const ask = (question, detail, answer, action) => update({ dialog: { kind: "question", question, detail, answer, action } });

/** Whatever would end monitoring, or replace a baseline, asks first. */
export function begin(name) {
  const { watching, baseline } = state.status;
  const go = () => send("POST", name);
  if (name === "baseline" && baseline) {
    ask("Take a new baseline?", "A finding is carried forward. A change too small to show yet is lost.", "Replace", go);
  } else if (watching && name !== "baseline") {
    ask("End monitoring?", "No alarm will sound until it goes on.", "End monitoring", go);
  } else return go();
}

export const acknowledge = (alarm) => call("POST", `alarms/${alarm.number}/acknowledge`);
export const newExam = () => update({ dialog: { kind: "exam", code: "", note: "", side: "" } });

/** The form stays, with all that was typed, until the daemon has started the exam. */
export async function startExam() {
  const form = state.dialog;
  if (state.status?.watching && !form.agreed) return amend("dialog", { asking: true });
  if (state.status?.alarm) return amend("dialog", { waiting: true });
  amend("dialog", { waiting: false });
  const body = { code: form.code.trim(), note: form.note, weak_side: form.side || null };
  const status = await send("POST", "exams", body).catch((error) => {
    if (error.status !== 409 || !state.status?.alarm) throw error;
  });
  if (!status) return amend("dialog", { waiting: true });
  update({ dialog: null, known: status });
  location.hash = "scan";
  await send("POST", "contacts");
}

export function finishWaitingExam() {
  if (state.dialog?.waiting && state.status && !state.status.alarm) act(startExam);
}

export const phoneOffset = () => -new Date().getTimezoneOffset();
export const giveTime = () => call("PUT", "clock", { unix_seconds: Date.now() / 1000, utc_offset_minutes: phoneOffset() });

export const loadCases = () => call("GET", "demo").then((demo) => update({ demo }), () => {});

export async function play(name) {
  amend("demo", { case: name });
  update({ demo: await call("PUT", "demo", { case: name }) });
  if ((await call("GET", "status")).activity.match(/baseline|monitor/)) location.hash = "monitor";
}
