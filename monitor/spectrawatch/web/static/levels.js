// The levels of a line's state, the most urgent first. Each has its own shape and words, besides its colour.

import { html, svg } from "./dom.js";
import { capital, minutes, moment } from "./words.js";

const TRIANGLE = "M12 2l11 19.5H1z", TICK = "M7 12.5l3.5 3.5 6.5-7.5";

export const LEVELS = {
  alarm: { words: "with a new alarm", fill: "#c0271d", ink: "#fff", shape: TRIANGLE, mark: "M12 9v5.5m0 3.6v.1" },
  acknowledged: { words: "acknowledged", fill: "#fff", ink: "#c0271d", shape: TRIANGLE, mark: "M8.6 15.2l2.5 2.5 4-5" },
  unknown: {
    words: "unknown", fill: "#5a6576", ink: "#fff", shape: "M2 2h20v20H2z",
    mark: "M8.5 9.5a3.5 3.3 0 1 1 5.5 2.6c-1.2.7-2 1.2-2 2.4m0 3.5v.1",
  },
  caution: { words: "to check", fill: "#f5c04a", ink: "#17212e", shape: "M12 1l11 11-11 11L1 12z", mark: "M12 7v6m0 4v.1" },
  ok: { words: "normal", fill: "#1a7245", ink: "#fff", shape: "M12 1a11 11 0 1 0 .01 0z", mark: TICK },
};

export function icon(level) {
  const { fill, ink, shape, mark } = LEVELS[level];
  const line = { "stroke-linecap": "round", "stroke-linejoin": "round" };
  return svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true", "data-level": level },
    svg("path", { class: "shape", d: shape, fill, stroke: level === "acknowledged" ? ink : fill, "stroke-width": 1.8, ...line }),
    svg("path", { class: "mark", d: mark, fill: "none", stroke: ink, "stroke-width": 2.3, ...line }),
  );
}

export const iconAddress = (level) =>
  `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(icon(level)))}`;

const STATES = {
  unacknowledged: ["alarm", "new"],
  acknowledged: ["acknowledged", "acknowledged"],
  returned_unacknowledged: ["caution", "cleared, not acknowledged"],
  shelved: ["caution", "shelved"],
  suppressed: ["caution", "suppressed"],
};

export const alarmLevel = ({ state }) => STATES[state][0];

export function alarmState({ state, until }) {
  const end = until ? ` until ${moment(until, minutes)}` : state === "suppressed" ? " with no end" : "";
  return STATES[state][1] + end;
}

// The level of a line's alarms, where that is more urgent than its state, as it is in an outage.
export const urgentLevel = ({ level, alarms }) =>
  ["alarm", "acknowledged"].find((urgent) => alarms.some((alarm) => alarmLevel(alarm) === urgent)) ?? level;

// Alarms that one command has hidden together are shown as one, with their `kinds`.
export function grouped(alarms) {
  const groups = new Map();
  for (const alarm of alarms) {
    const idle = alarm.state === "suppressed" && !alarm.active;
    const key = idle ? JSON.stringify([alarm.until, alarm.signature]) : alarm.kind;
    groups.set(key, { ...alarm, kinds: [...(groups.get(key)?.kinds ?? []), alarm.kind] });
  }
  const rank = (alarm) => Object.keys(LEVELS).indexOf(alarmLevel(alarm));
  return [...groups.values()].sort((one, other) => rank(one) - rank(other));
}

export const alarmName = ({ kinds }) =>
  kinds.length === 3 ? "All alarms" : capital(`${kinds.join(" and ")} alarm${kinds.length > 1 ? "s" : ""}`);

export const chip = (level, ...text) => html("span", { class: `chip ${level}` }, ...text);
