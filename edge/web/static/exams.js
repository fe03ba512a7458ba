// The list of stored exams.

import { call } from "./api.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { date, subject } from "./format.js";
import { amend, state } from "./state.js";

const PAGE = 50, MOST = 1000;
const NAMES = { bleed: "bleed", ischemia: "ischemia", change: "focal change", inconclusive: "inconclusive", bad_signal: "bad signal", none: "no finding" };
let requests = 0;

/** Only the newest request counts. Coming back to the list fetches as much of it as was there. */
export async function loadExams({ older = false, afresh = false } = {}) {
  const { search, exams } = state.list;
  const request = ++requests;
  const limit = older || afresh ? PAGE : Math.min(Math.max(PAGE, exams?.length ?? 0), MOST);
  const query = new URLSearchParams({ limit, search, ...(older && { before: exams.at(-1).id }) });
  amend("list", { loading: true });
  const found = await call("GET", `exams?${query}`).catch((error) => error);
  if (request !== requests) return;
  if (found instanceof Error) return amend("list", { loading: false, error: found });
  amend("list", { loading: false, error: null, exams: older ? [...exams, ...found] : found, more: found.length === limit });
}

export function examList() {
  const { search, exams, more, loading, error } = state.list;
  const oninput = ({ target }) => (amend("list", { search: target.value, scroll: 0 }), loadExams({ afresh: true }));
  const rebuild = () => call("POST", "index/rebuild", undefined, 600_000).then(() => loadExams());
  return h("main#list.archive", { onscroll: ({ target }) => amend("list", { scroll: target.scrollTop }) },
    h("h1#headline", { tabindex: -1 }, "Exams"),
    h("input#search", { type: "search", maxlength: 200, "aria-label": "Search", placeholder: "Search by code, note, number or date", value: search, oninput }),
    error && h("div.notice", { role: "status" }, h("p", null, error.message),
      error.status === 507 ? button("", "Rebuild the list", rebuild) : button("", "Try again", loadExams)),
    exams?.length === 0 && h("p#no-exams.fine", null, search ? "No exam matches." : "An exam appears here with its first verdict."),
    h("ul#exams", null, (exams ?? []).map(row)),
    more && button("#older", "Older exams", !loading && (() => loadExams({ older: true }))));
}

/** Monitoring is summed up by its alarms, since a single window of it says little. */
function row(exam) {
  const found = Object.keys(NAMES).filter((name) => exam.scans[name] || exam.alarms[name]);
  const count = (number, kind) => number && `${number} ${kind}${number > 1 ? "s" : ""}`;
  const tally = found.map((name) => `${NAMES[name]} (${[count(exam.scans[name], "scan"), count(exam.alarms[name], "alarm")].filter(Boolean).join(", ")})`);
  const summary = tally.join(", ") || (exam.seconds ? "monitored, with no finding" : "no verdict");
  return h("li", null, h("a.card", { href: `#exams/${exam.id}`, "data-tone": found[0] },
    h("b", null, subject(exam.code, exam.id)),
    h("span.fine", null, date(exam)),
    h("p.toned", null, summary[0].toUpperCase() + summary.slice(1), exam.emulated && h("span.fine", null, " · emulated")),
    exam.note && h("p.fine.short", null, exam.note)));
}
