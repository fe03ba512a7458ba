// A stored exam's note and code. What is typed is a draft of that exam until the daemon has it.

import { call } from "./api.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { amend, state, update } from "./state.js";

function setDraft(id, draft) {
  const { [id]: _, ...others } = state.drafts;
  update({ drafts: draft ? { ...others, [id]: draft } : others });
}

/** Changes the open record, if it is still that exam's. */
export const amendRecord = (id, changes) => state.record?.id === id && amend("record", changes);

async function save(id) {
  const sent = state.drafts[id];
  amendRecord(id, { saving: true, saved: null });
  try {
    const exam = await call("PATCH", `exams/${id}`, { note: sent.note, code: sent.code, replaces: sent.note === undefined ? undefined : sent.base });
    const draft = state.drafts[id];
    setDraft(id, draft !== sent && { ...draft, base: exam.note });
    amendRecord(id, { exam, saved: "Saved." });
  } catch (error) {
    if (error.status === 409) await merge(id);
    else amendRecord(id, { refused: `Not saved. ${error.status === 400 ? "The note is too long." : error.message}` });
  } finally {
    amendRecord(id, { saving: false });
  }
}

/** Another device saved a note meanwhile. Neither text is lost. */
async function merge(id) {
  const { exam } = await call("GET", `exams/${id}?limit=1`);
  const { note, base, code } = state.drafts[id];
  const added = note.startsWith(base) ? note.slice(base.length).trim() : note;
  setDraft(id, { code, base: exam.note, note: `${exam.note}\n${added}` });
  amendRecord(id, { exam, refused: "Not saved. Someone else changed the note, so both texts are here. Check them, and save again." });
}

export function noteForm({ id, exam, saving, saved, refused }) {
  const draft = state.drafts[id];
  const typed = (name) => ({ target }) => {
    setDraft(id, { base: exam.note, ...state.drafts[id], [name]: target.value });
    amendRecord(id, { refused: null });
  };
  const progress = saving ? "Saving…" : draft ? (refused ?? "Not saved yet.") : saved;
  return h("section.fields", { "aria-label": "Code and note" },
    h("label", null, "Subject's code", h("input#code", { maxlength: 40, autocomplete: "off", value: draft?.code ?? exam.code, oninput: typed("code") })),
    h("label", null, "Note", h("textarea#note", { rows: 3, maxlength: 2000, value: draft?.note ?? exam.note, oninput: typed("note") })),
    h("div.row", null, button("", "Save", draft && !saving && (() => save(id))), h("p#saved", { role: "status" }, progress)));
}
