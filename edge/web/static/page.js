// The page is drawn from one thing: the daemon's latest status. It is null while the daemon does not answer.

import { call, follow } from "./api.js";
import { $, all, answered, confirmed, element, show, write } from "./dom.js";
import { openExams } from "./exams.js";
import { drawHead, faults } from "./head.js";
import { drawPictures } from "./pictures.js";
import { drawVerdict } from "./verdict.js";

let status, view, refusal, audio;
let lostWhileMonitoring = false;

function draw() {
  drawHead(status, drawPictures(status, view));
  drawVerdict(status, view);
  drawNotices();
  drawActions();
  if (!status) return;
  write("#model", status.model);
  show("#emulated", status.emulated);
  const facts = [status.exam ? `Exam ${status.exam}` : "New exam"];
  if (status.weak_side) facts.push(`weak ${status.weak_side}`);
  if (status.baseline) facts.push("baseline");
  write("#exam-name", facts.join(" · "));
}

function drawNotices() {
  // Without the daemon an alarm cannot be acknowledged, so it stays as it was.
  if (status) show("#alarm", status.alarm);
  if (status?.alarm) write("#alarm-message", status.alarm.message);
  const problems = [...(status?.problems ?? []), refusal];
  if (lostWhileMonitoring) problems.push("Monitoring is out of sight: this page has lost the device.");
  if (status?.verdict?.probabilities && faults(status)) problems.push(faults(status));
  const shown = problems.filter(Boolean);
  if ($("#problems").textContent === shown.join("")) return;
  $("#problems").replaceChildren(...shown.map((problem) => element("li", {}, problem)));
}

function drawActions() {
  const activity = status?.activity ?? "idle";
  const offered = { stop: activity !== "idle", contacts: activity === "idle", monitor: activity !== "monitor" };
  for (const button of all("[data-command]")) {
    const command = button.dataset.command;
    button.hidden = offered[command] === false || (button.dataset.view ?? view) !== view;
    button.disabled = !status || command === activity;
  }
  write("[data-command=baseline]", status?.baseline ? "New baseline" : "Take baseline");
  $("[data-command=baseline]").classList.toggle("primary", !status?.baseline);
}

/** Two slips are worth a question: ending the watch on a baseline, and replacing that baseline. */
async function command(name) {
  const watching = status.activity === "monitor" && status.baseline;
  if (name === "baseline" && status.baseline) {
    if (!(await confirmed("Replace the baseline? Any change so far will no longer show.", "Replace"))) return;
  } else if (name === "scan" && watching) {
    if (!(await confirmed("A scan ends monitoring and its alarms.", "Scan"))) return;
  }
  await call("POST", name);
}

async function newExam() {
  const form = $("#new-exam-dialog form");
  form.reset();
  if (!(await answered($("#new-exam-dialog")))) return;
  await call("POST", "exams", { note: form.note.value, weak_side: form.weak_side.value || null });
  await call("POST", "contacts");
  location.hash = "scan";
}

async function navigate() {
  const [name, exam] = location.hash.slice(1).split("/");
  view = ["monitor", "exams"].includes(name) ? name : "scan";
  for (const link of all("nav a")) link.setAttribute("aria-current", link.hash === `#${view}` && "page");
  show("#live", view !== "exams");
  show("#archive", view === "exams");
  draw();
  if (view === "exams") await openExams(Number(exam));
}

async function offerCases() {
  const { cases, case: playing } = await call("GET", "demo");
  $("#case").replaceChildren(...cases.map((name) => new Option(`Case: ${name}`, name, false, name === playing)));
  show("#demo", cases.length);
}

function beep() {
  if (!audio || ($("#alarm").hidden && !lostWhileMonitoring)) return;
  const tone = new OscillatorNode(audio, { frequency: 880 });
  tone.connect(new GainNode(audio, { gain: 0.3 })).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + 0.25);
}

for (const button of all("[data-command]")) button.onclick = () => command(button.dataset.command);
$("#acknowledge").onclick = () => status?.alarm && call("POST", `alarms/${status.alarm.number}/acknowledge`);
$("#new-exam").onclick = newExam;
$("#case").onchange = () => call("PUT", "demo", { case: $("#case").value });
addEventListener("hashchange", navigate);
document.addEventListener("drawn", draw);
addEventListener("unhandledrejection", ({ reason }) => ((refusal = reason.message), draw()));
// Browsers allow sound only after a touch. The same touch clears the last refusal.
addEventListener("click", () => ((audio ??= new AudioContext()), (refusal = ""), draw()), { capture: true });
setInterval(beep, 1000);

follow((latest) => {
  lostWhileMonitoring = latest === null && (lostWhileMonitoring || status?.activity === "monitor");
  status = latest;
  draw();
});
navigate();
offerCases();
