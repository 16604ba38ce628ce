// The first screen: every line, the most urgent first, and what has happened this shift.

import { Followed, lineAddress, redraw } from "./api.js";
import { actions, byId, fill, html, svg } from "./dom.js";
import { eventRow, nothing } from "./events.js";
import { alarmLevel, alarmName, alarmState, chip, grouped, icon, urgentLevel } from "./levels.js";
import { shiftStarts } from "./shifts.js";
import { duration, minutes, moment, name, own, sentence } from "./words.js";

const FEW = 6;
const events = new Followed("history/events.json", redraw);
let earlierShift = false;

actions["earlier-shift"] = () => {
  earlierShift = !earlierShift;
  document.querySelector("[data-action=earlier-shift]").setAttribute("aria-pressed", earlierShift);
  redraw();
};

export function showOverview({ lines, shifts, time, news, lostFor }) {
  byId("lines").className = lines.length > 16 ? "many" : lines.length > FEW ? "several" : "few";
  fill(byId("lines"), lines.map((line) => tile(line, lines.length <= FEW)));
  const since = shiftStarts(shifts, time)[Number(earlierShift)];
  // An event reaches the journal a moment after the snapshot, so the list is also read now and then.
  if (!lostFor) events.follow(since, `${news} ${Math.floor(time / 10)}`, 1, { since });
  fill(byId("shift-title"), earlierShift ? "Two shifts " : "This shift ", html("span", { class: "note" }, `since ${moment(since, minutes)}`));
  fill(
    byId("plant-events"),
    events.problem && !lostFor && nothing(events.problem),
    events.data?.rows.map((row) => eventRow(row, true)),
    events.data?.rows.length === 0 && !events.problem && nothing("Nothing has happened."),
    events.data?.cut && nothing("Earlier events are left out. `spectrawatch alarms history` lists them all."),
  );
}

function tile(line, large) {
  const chips = grouped(line.alarms).map((alarm) => chip(alarmLevel(alarm), `${alarmName(alarm).replace(/ alarms?$/, "")}: ${alarmState(alarm)}`));
  // The title says as much where there is one alarm, and it is the line's state.
  const told = chips.length === 1 && ["alarm", "acknowledged"].includes(line.level);
  return html(
    "li",
    { "data-key": line.name },
    html(
      "a",
      { href: lineAddress(line.name), class: `tile ${line.level}`, "data-urgent": urgentLevel(line) },
      html("div", { class: "head" }, icon(line.level), html("div", {}, html("b", {}, name(line.name)), html("span", { class: "title" }, line.title))),
      chips.length > 0 && !told && html("p", { class: "chips" }, chips),
      large && html("p", { class: "why" }, sentence(told ? line.alarms[0].message : line.why)),
      course(line),
      html(
        "p",
        { class: "note" },
        html("span", {}, line.lot && ["Lot ", own(line.lot)]),
        large && html("span", { class: "hint" }, "latest readings; the limit is dashed"),
        html("span", {}, line.age === null ? "no reading" : `${duration(line.age)} ago`),
      ),
    ),
  );
}

// The latest readings' highest ratios on a log scale, with the limit as a dashed line.
function course({ course, current }) {
  const logs = (course ?? []).map((ratio) => (ratio === null ? null : Math.log10(Math.min(Math.max(ratio, 0.1), 100))));
  const known = logs.filter((value) => value !== null);
  const low = Math.min(-0.3, ...known), high = Math.max(0.3, ...known);
  const x = (n) => (99 - (98 * (logs.length - 1 - n)) / Math.max(logs.length - 1, 10)).toFixed(1);
  const y = (value) => (27 - (24 * (value - low)) / (high - low)).toFixed(1);
  const path = (kind, step) => svg("path", { class: kind, d: logs.map(step).join("") });
  return svg(
    "svg",
    { class: `course${current ? "" : " old"}`, viewBox: "0 0 100 30", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("rect", { x: 0, y: y(0), width: 100, height: 30 - y(0) }),
    svg("path", { class: "limit", d: `M0,${y(0)}H100` }),
    path("trace", (value, n) => (value === null ? "" : `${(logs[n - 1] ?? null) === null ? "M" : "L"}${x(n)},${y(value)}h0`)),
    path("reject", (value, n) => (value > 0 ? `M${x(n)},${y(value)}h0` : "")),
    path("invalid", (value, n) => (value === null ? `M${x(n)},26v4` : "")),
  );
}
