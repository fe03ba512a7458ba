// Buttons that a double tap cannot fool, and the failures of what they do.

import { h } from "./dom.js";
import { state, update } from "./state.js";

const SETTLE_MS = 400;
let timer;

/** For a moment no button acts, since the finger may come down again on whatever is there now. */
export function settle() {
  clearTimeout(timer);
  timer = setTimeout(() => update({ settling: false }), SETTLE_MS);
  update({ settling: true });
}

export async function act(action) {
  update({ failure: null });
  settle();
  try {
    await action();
  } catch (error) {
    if (!("status" in error)) throw error;
    update({ failure: error });
  }
}

/** With no `action` it is off, but keeps its place and the focus. */
export function button(name, label, action) {
  const inert = !action || state.settling;
  const attributes = { type: "button", class: !action && "off", "aria-disabled": String(inert) };
  return h(name.replace(/^(?=[#.]|$)/, "button"), { ...attributes, onclick: () => inert || act(action) }, label);
}

export const failure = () => state.failure && h("p#failure.notice", { role: "status" }, state.failure.message);
