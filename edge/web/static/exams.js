// Stored exams: the list, and one exam's verdicts and actions.

import { call } from "./api.js";
import { $, all, confirmed, element, show, write } from "./dom.js";
import { percent, tone } from "./verdict.js";

const PAGE = 50;
const NAMES = { none: "no finding or change", bad_signal: "bad signal" };
const GRAVEST_FIRST = ["bleed", "inconclusive", "ischemia", "bad_signal", "none"];

const date = (exam) => new Date(1000 * exam.started).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const outcomes = (exam) => GRAVEST_FIRST.filter((outcome) => exam.outcomes[outcome]);
const tally = (exam) => outcomes(exam).map((name) => `${exam.outcomes[name]} ${NAMES[name] ?? name}`).join(", ");

export async function openExams(id) {
  show("#exam-list", !id);
  show("#exam", false);
  await (id ? openExam(id) : list());
}

async function list(before) {
  const exams = await call("GET", `exams?limit=${PAGE}${before ? `&before=${before}` : ""}`);
  $("#exams")[before ? "append" : "replaceChildren"](...exams.map(examRow));
  show("#no-exams", !$("#exams li"));
  show("#older", exams.length === PAGE);
  $("#older").onclick = () => list(exams.at(-1).id);
}

function examRow(exam) {
  const link = element(
    "a",
    { class: "card", href: `#exams/${exam.id}`, "data-tone": outcomes(exam)[0] },
    element("b", {}, `Exam ${exam.id}`),
    element("span", { class: "fine" }, `${exam.emulated ? "Emulated · " : ""}${date(exam)}`),
    element("p", { class: "tally" }, tally(exam)),
    element("p", { class: "fine" }, exam.note),
  );
  return element("li", {}, link);
}

async function openExam(id) {
  const { exam, latest } = await call("GET", `exams/${id}`);
  write("#exam-title", `Exam ${id}`);
  const facts = [exam.emulated ? "Stored, emulated" : "Stored", date(exam), `model ${exam.setup.model}`, tally(exam)];
  write("#exam-facts", facts.join(" · "));
  write("#outcome", "");
  $("#note").value = exam.note;
  $("#entries").replaceChildren(...latest.map(entryRow));
  for (const link of all("[data-format]")) link.href = `api/exams/${id}/export.${link.dataset.format}`;
  $("#save-note").onclick = async () => {
    await call("PATCH", `exams/${id}`, { note: $("#note").value });
    write("#outcome", "The note is saved.");
  };
  $("#replay").onclick = () => replay(id);
  $("#delete").onclick = async () => {
    if (!(await confirmed(`Delete exam ${id} and its frames, for good?`, "Delete"))) return;
    await call("DELETE", `exams/${id}`);
    location.hash = "exams";
  };
  show("#exam", true);
}

function entryRow({ entry, wording }) {
  const { probabilities, reason } = entry.verdict;
  const card = element(
    "div",
    { class: "card", "data-tone": tone(entry.verdict) },
    element("b", { class: "tally" }, wording.headline),
    element("span", { class: "fine" }, `${entry.kind} ${entry.number} at ${clock(entry.seconds)}`),
    element("p", { class: "fine" }, `${wording.meaning} ${probabilities ? `Bleed ${percent(probabilities.bleed)}. ` : ""}${reason}`),
  );
  return element("li", {}, card);
}

async function replay(id) {
  write("#outcome", "Replaying…");
  const result = await call("POST", `exams/${id}/replay`).finally(() => write("#outcome", ""));
  if (location.hash !== `#exams/${id}`) return;
  const sentences = [`Replayed, not live: ${result.agreeing} of ${result.verdicts} verdicts came out the same.`];
  if (result.wording) sentences.push(`The last: ${result.wording.headline}. ${result.wording.meaning}`);
  if (!result.same_model) sentences.push("The model has changed since this exam.");
  write("#outcome", sentences.join(" "));
}
