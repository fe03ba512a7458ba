// Views return descriptions made by `h`, and `patch` makes the document match them.
// Text only ever enters as a text node, so a note can never become markup.

const SVG = "http://www.w3.org/2000/svg";
const PROPERTIES = ["value", "checked"];

/** `name` is a tag with an optional #id and .classes. Children that are falsy keep their place, unseen. */
export function h(name, attributes, ...children) {
  const [, tag, id, classes] = name.match(/^(\w+)(?:#([\w-]+))?(.*)$/);
  const names = [...classes.split("."), attributes?.class].filter(Boolean).join(" ");
  return { tag, attributes: { ...attributes, id, class: names || null }, children: children.flat() };
}

export const icon = (name) => h("svg.icon", { "aria-hidden": "true" }, h("use", { href: `#i-${name}` }));

/** Nodes are kept wherever they can be, and with them the focus, the caret and the scroll. */
export function patch(parent, children) {
  children.forEach((child, index) => {
    const wanted = child?.tag ? child : child ? String(child) : "";
    let node = parent.childNodes[index];
    if (!node || !fits(node, wanted)) {
      const made = create(wanted, parent);
      node ? node.replaceWith(made) : parent.append(made);
      node = made;
    }
    if (wanted.tag) refresh(node, wanted);
    else if (node.data !== wanted) node.data = wanted;
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function fits(node, wanted) {
  return wanted.tag ? node.localName === wanted.tag && node.id === (wanted.attributes.id ?? "") : !node.localName;
}

function create({ tag }, parent) {
  if (!tag) return new Text();
  return tag === "svg" || parent.namespaceURI === SVG ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function refresh(node, { attributes, children }) {
  const before = node.drawn ?? {};
  node.drawn = attributes;
  for (const name of Object.keys({ ...before, ...attributes })) {
    const value = attributes[name];
    if (PROPERTIES.includes(name) || value === before[name]) continue;
    if (name.startsWith("on")) node[name] = value;
    else if (value == null || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patch(node, children);
  for (const name of PROPERTIES) if (name in attributes && node[name] !== attributes[name]) node[name] = attributes[name];
}
