// Text only ever enters the page through textContent, so a note can never become markup.

export const $ = (selector) => document.querySelector(selector);
export const all = (selector) => document.querySelectorAll(selector);

export function show(selector, visible) {
  $(selector).toggleAttribute("hidden", !visible);
}

/** Unchanged text is left alone, so that a screen reader does not repeat it. */
export function write(selector, text) {
  const node = $(selector);
  if (node.textContent !== text) node.textContent = text;
}

export function element(tag, attributes, ...children) {
  const drawn = ["g", "rect", "text"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Resolves to whether the dialog was closed with its "yes" button. */
export function answered(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

export function confirmed(question, action) {
  write("#question h2", question);
  write("#question .danger", action);
  return answered($("#question"));
}
