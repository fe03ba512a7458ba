// The whole screen is a function of `state`, and is drawn again whenever that changes.

import { follow } from "./api.js";
import { finishWaitingExam, loadCases, newExam } from "./commands.js";
import { button, settle } from "./controls.js";
import { dialog } from "./dialogs.js";
import { h, icon, patch } from "./dom.js";
import { fetchDrawings } from "./drawings.js";
import { examList, loadExams } from "./exams.js";
import { live } from "./live.js";
import { header, notices } from "./notices.js";
import { loadRecord, record } from "./record.js";
import { startSound } from "./sound.js";
import { onUpdate, state, update, view } from "./state.js";

const VIEWS = { scan: "Scan", monitor: "Monitor", exams: "Exams" };

function screen() {
  const tab = ([name, label]) => h("a", { href: `#${name}`, "aria-current": view() === name && "page" }, icon(name), label);
  return [
    header(),
    notices(),
    view() !== "exams" ? live() : state.record ? record() : examList(),
    h("nav", null, Object.entries(VIEWS).map(tab), button("#new-exam", h("span", null, icon("new"), "New exam"), state.known && newExam)),
    dialog(),
  ];
}

function draw() {
  const [focused, list] = [document.activeElement, document.getElementById("list")];
  patch(document.getElementById("page"), screen());
  const modal = document.querySelector("dialog");
  if (modal.open !== Boolean(state.dialog)) state.dialog ? modal.showModal() : modal.close();
  if (!list) document.getElementById("list")?.scrollTo(0, state.list.scroll);
  if (!focused.isConnected && document.activeElement === document.body) {
    (modal.querySelector("button") ?? document.getElementById("headline")).focus({ preventScroll: true });
  }
  fetchDrawings();
}

function navigate() {
  const [name, number] = location.hash.slice(1).split("/");
  const exam = name === "exams" && Number(number);
  update({ route: { view: name in VIEWS ? name : undefined }, record: exam ? { id: exam } : null, failure: null });
  if (name === "exams") exam ? loadRecord(exam) : loadExams();
}

/** A question or a failure belongs to the situation in which it arose, and goes with it. */
function hear(status) {
  const { known, link, dialog, failure } = state;
  const otherExam = known?.exam_key !== status.exam_key;
  const passed = failure && (link !== "up" || otherExam || known.activity !== status.activity || known.unconfirmed !== status.unconfirmed);
  if (known?.alarm && known.alarm.number !== status.alarm?.number) settle();
  update({ status, known: status, link: "up", ...(passed && { failure: null }), ...(otherExam && dialog?.kind !== "exam" && { dialog: null }) });
  if (link !== "up" || otherExam) loadCases();
  if (state.record?.exam && state.record.id === status.exam && known.events !== status.events) loadRecord(status.exam);
  finishWaitingExam();
}

// Drawing is put off until the changes that belong together are all made, and never starts within a draw.
let due = false;
onUpdate(() => due || ((due = true), queueMicrotask(() => ((due = false), draw()))));
addEventListener("hashchange", navigate);
addEventListener("resize", () => update({}));
addEventListener("beforeunload", (event) => Object.keys(state.drafts).length && event.preventDefault());
navigate();
startSound();
follow(
  hear,
  (unpaired) => update({ status: null, link: unpaired || state.link === "unpaired" ? "unpaired" : "lost" }),
  () => update({ status: null }),
);
