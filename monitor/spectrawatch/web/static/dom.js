// Building elements and words. Text only ever becomes a text node, so nothing in it is markup.

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

export const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const icon = (level) =>
  svg("svg", { class: "icon", "aria-hidden": true }, svg("use", { href: `#is-${level}` }));

export const byId = (id) => document.getElementById(id);

// What has not changed is left alone: it keeps its focus and selection, and is not read aloud again.
export function fill(parent, ...children) {
  const fresh = [...html("div", {}, ...children).childNodes];
  const old = [...parent.childNodes];
  fresh.forEach((node, place) => {
    if (!old[place]) parent.append(node);
    else if (!old[place].isEqualNode(node)) old[place].replaceWith(node);
  });
  for (const node of old.slice(fresh.length)) node.remove();
}

const TIME = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const times = new Intl.DateTimeFormat(undefined, TIME);
const zonedTimes = new Intl.DateTimeFormat(undefined, { ...TIME, timeZoneName: "short" });
const days = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export const clock = (date) => zonedTimes.format(date);

export function moment(when) {
  const date = new Date(when);
  const today = date.toDateString() === new Date().toDateString();
  return `${today ? "" : `${days.format(date)} `}${times.format(date)}`;
}

export function duration(seconds) {
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(Math.max(seconds, 0) / size)} ${unit}`;
}

export function number(value, digits) {
  const plain = value === 0 || (Math.abs(value) < 1e6 && Math.abs(value) >= 1e-4);
  return plain ? String(Number(value.toPrecision(digits))) : value.toExponential(1);
}

export const percent = (share) => `${number(100 * share, 3)}%`;

export const capital = (text) => text[0].toUpperCase() + text.slice(1);
