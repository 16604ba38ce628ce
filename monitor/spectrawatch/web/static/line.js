// A line's screen: its state, its alarms and its figures. `past.js` shows its chart, lots and spectrum.

import { alarmButtons, showControls } from "./controls.js";
import { byId, fill, html } from "./dom.js";
import { eventRow, nothing } from "./events.js";
import { alarmLevel, alarmName, alarmState, chip, grouped, icon } from "./levels.js";
import { showPast } from "./past.js";
import { VERDICTS, capital, duration, moment, name, own, percent, ratio, sentence, whole } from "./words.js";

const TRENDS = { steady: "steady", drift: "slow drift from the model", step: "a lasting step from the model" };

export function showLine(snapshot, span) {
  const { line } = snapshot;
  byId("line").classList.toggle("old", !line.current);
  byId("state").className = `state ${line.level}`;
  fill(
    byId("state"),
    icon(line.level),
    html("div", {}, html("h1", {}, line.title), html("p", {}, sentence(line.why))),
    html("p", { class: "name" }, name(line.name), line.lot && html("small", {}, "Lot ", own(line.lot))),
  );
  fill(byId("alarms"), grouped(line.alarms).map(alarmCard));
  showControls(line);
  fill(byId("figures"), figures(line));
  showPast(snapshot, span);
  fill(byId("events"), line.events.length ? line.events.map((row) => eventRow(row, false)) : nothing("None yet."));
  fill(byId("model"), facts(line).map(([term, text]) => [html("dt", {}, term), html("dd", {}, own(text))]));
}

function alarmCard(alarm) {
  const { state, active, since, message, signature, lot } = alarm, level = alarmLevel(alarm);
  const idle = !active && ["shelved", "suppressed"].includes(state);
  const rose = active && alarm.kind === "quality" && html("b", {}, `When it rose, at ${moment(since)}: `);
  return html(
    "article",
    { class: `card ${level}`, "data-key": alarm.kinds.join() },
    html(
      "div",
      {},
      html("h2", {}, icon(level), alarmName(alarm), chip(level, alarmState(alarm)), !idle && lot && html("span", { class: "note" }, "rose in lot ", own(lot))),
      signature && html("p", { class: "signature" }, `${capital(state)} by `, own(signature.by), signature.why && [": ", own(signature.why)]),
      !idle && html("p", {}, rose, sentence(message)),
    ),
    html("p", { class: "buttons" }, alarmButtons(alarm)),
  );
}

function figures({ latest, recent, current, evidence, model, lag, late, frozen, age, end_point: blend }) {
  const figure = (term, value, ...note) =>
    html("div", { class: "card" }, html("dt", {}, term), html("dd", {}, value), html("dd", { class: "note" }, note));
  const valid = recent.filter(([, value]) => value !== null);
  const rejected = valid.filter(([, , verdict]) => verdict === "reject");
  const now = current && latest, judged = now && latest.ratio !== undefined;
  const stamped = lag === null ? (late ? ", after waiting at the broker" : "") : `, but stamped ${duration(age + lag)} ago`;
  const seen = age === null ? "since the monitor started" : [`${duration(age)} ago${stamped} · `, own(latest?.id ?? "")];
  const otherwise = frozen ? "Frozen" : age === null ? "None" : late ? "Late" : "Out of date";
  return [
    figure("Latest reading", now ? VERDICTS[latest.verdict] : otherwise, seen),
    figure("Ratio to the limit", judged ? ratio(latest.ratio) : "–", now && latest.detail ? sentence(latest.detail) : "accepted up to 1"),
    figure(
      valid.length ? `Rejected, last ${valid.length}` : "Rejected",
      now && valid.length ? percent(rejected.length / valid.length) : "–",
      model && `good product: about ${percent(model.alpha)}`,
    ),
    figure("Evidence of a change", judged ? `${Math.floor(100 * Math.min(evidence, 1))}%` : "–", "the alarm rises at 100%"),
    blend && figure("End point", blend.reached ? "Reached" : "Not reached", blend.since && `at ${moment(blend.since)} `, blend.lot && ["in lot ", own(blend.lot)]),
  ];
}

function facts({ model, refused, topic, latest, product, counts, missing, trend }) {
  const totals = Object.entries(VERDICTS).map(([key, word]) => `${whole(counts[key])} ${word.toLowerCase()}`);
  return [
    ["Model", model?.id ?? "none"],
    ["Refused", refused],
    ["Method", model?.method],
    [model?.classes.length > 1 ? "Classes" : "Class", model?.classes.join(", ")],
    ["Product", product ?? latest?.product],
    ["Axis", model?.axis],
    ["Topic", topic],
    ["Trend", TRENDS[trend]],
    ["Since start", [...totals, `${whole(missing)} missing`].join(", ")],
  ].filter(([, text]) => text);
}
