// Building elements, and bringing the screen up to date. Text only ever becomes a text node, never markup.

const absent = (value) => value === null || value === undefined || value === false;

function setAttribute(node, name, value) {
  // The content policy refuses a style attribute, but not a style that a script sets.
  if (name === "style") node.style.cssText = value;
  else node.setAttribute(name, value);
}

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (!absent(value)) setAttribute(node, name, value);
  node.append(...children.flat(Infinity).filter((child) => !absent(child) && child !== ""));
  return node;
}

export const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

// A button does what `actions` holds under its name, with the button's other data.
export const actions = {};

export function button(label, action, data = {}, attributes = {}) {
  const entries = Object.entries({ action, ...data }).map(([name, value]) => [`data-${name}`, value]);
  const key = [action, ...Object.values(data)].join(" ");
  return html("button", { type: "button", "data-key": key, ...Object.fromEntries(entries), ...attributes }, label);
}

document.addEventListener("click", ({ target }) => {
  const data = target.closest("button[data-action]")?.dataset;
  if (data) actions[data.action]({ ...data });
});

// Nodes are changed in place, and those with a `data-key` are followed as they move. So they keep the
// keyboard's focus, a selection and a click that has begun, and are not read aloud again.
export function fill(parent, ...children) {
  update(parent, html("div", {}, ...children));
}

function update(parent, wanted) {
  const kind = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const unused = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    if (!unused.has(kind(node))) unused.set(kind(node), []);
    unused.get(kind(node)).push(node);
  }
  const nodes = [...wanted.childNodes].map((node) => changed(unused.get(kind(node))?.pop(), node));
  for (const node of [...unused.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    // A node that is moved loses the focus, so the others move around the one that has it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function changed(old, node) {
  if (!old) return node;
  if (old.isEqualNode(node)) return old;
  if (!old.attributes) {
    old.data = node.data;
    return old;
  }
  for (const { name } of [...old.attributes]) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  update(old, node);
  return old;
}
