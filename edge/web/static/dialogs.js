// The one dialog: a question, or a short form.

import { send, startExam } from "./commands.js";
import { act, button, failure } from "./controls.js";
import { h } from "./dom.js";
import { subject } from "./format.js";
import { alarm } from "./notices.js";
import { amend, state, update } from "./state.js";

const close = () => update({ dialog: null, failure: null });
const closing = (action) => () => action().then(close);

export function dialog() {
  const open = state.dialog;
  const [title, answer, action, ...body] = open ? { question, exam, mark, side }[open.kind](open) : [];
  const onsubmit = (event) => (event.preventDefault(), state.settling || act(action));
  const cancel = open?.asking ? () => amend("dialog", { asking: false }) : close;
  const oncancel = (event) => (event.preventDefault(), close());
  return h("dialog", { "aria-labelledby": open && "dialog-title", oncancel },
    open && h("form", { onsubmit },
      h("h2#dialog-title", null, title),
      alarm(), // the dialog covers the page's
      h("div.fields", null, body),
      failure(),
      h("div.row", null, button("", "Cancel", cancel), h("button.primary", { "aria-disabled": String(state.settling) }, answer))));
}

const question = ({ question, detail, answer, action }) => [question, answer, closing(action), h("p", null, detail)];

function exam(form) {
  if (form.asking) {
    const agree = () => (amend("dialog", { asking: false, agreed: true }), startExam());
    const whose = subject(state.known.code, state.known.exam);
    return ["End monitoring?", "End monitoring", agree, h("p", null, `A new exam ends the monitoring of ${whose}.`)];
  }
  return ["New exam", "Start", startExam,
    h("p#form-state", { role: "status", class: !form.waiting && "fine" },
      form.waiting ? "Acknowledge the alarm, and this exam will start." : "Nothing carries over: no frames, no baseline."),
    h("div.row", null, field("Subject's code", "code", 40), field("Note", "note", 2000)),
    sides()];
}

const mark = ({ text }) => ["Mark this moment", "Mark", closing(() => send("POST", "marks", { text })), field("What happened", "text", 200)];
const side = ({ side }) => ["Correct the weak side", "Correct", closing(() => send("PUT", "weak-side", { weak_side: side || null })), sides()];

function field(label, name, maxlength) {
  const oninput = ({ target }) => amend("dialog", { [name]: target.value });
  return h("label", null, label, h("input", { name, maxlength, autocomplete: "off", value: state.dialog[name], oninput }));
}

function sides() {
  const choice = ([value, label]) => h("label.button", null,
    h("input", { type: "radio", name: "side", checked: state.dialog.side === value, onchange: () => amend("dialog", { side: value }) }), label);
  return h("fieldset.row", null, h("legend", null, "Weak side of the body"), [["left", "Left"], ["", "Unknown"], ["right", "Right"]].map(choice));
}
