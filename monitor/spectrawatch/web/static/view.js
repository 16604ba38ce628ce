// From a snapshot to the screen.

import { drawChart, drawSpectrum } from "./charts.js";
import { byId, capital, clock, duration, fill, html, icon, moment, number, percent } from "./dom.js";

const LEVELS = { alarm: "in alarm", unknown: "unknown", caution: "to check", ok: "normal" };
const LOST = { level: "unknown", title: "State unknown", why: "What is shown below is out of date." };
const VERDICTS = { accept: "Accepted", reject: "Rejected", invalid: "Invalid" };
const STATES = {
  unacknowledged: "not acknowledged",
  returned_unacknowledged: "cleared, not acknowledged",
};

export const byUrgency = (lines) => Object.keys(LEVELS).flatMap((level) => lines.filter((l) => l.level === level));

// `lostFor` is the seconds since the daemon last answered, or 0 while it does.
export function show(snapshot, lostFor) {
  showHeader(snapshot, lostFor);
  if (!snapshot) return;
  const line = lostFor ? { ...snapshot.line, ...LOST, current: false } : snapshot.line;
  const lines = snapshot.lines.map((each) => (lostFor ? { ...each, ...LOST } : each));
  document.title = `${line.title} · ${line.name} · SpectraWatch`;
  document.body.classList.toggle("old", !line.current);
  document.body.classList.toggle("lost", lostFor > 0);
  byId("screen").className = "";
  showLines(lines, line.name);
  byId("state").className = line.level;
  fill(
    byId("state"),
    icon(line.level),
    html("div", {}, html("h1", {}, line.title), html("p", {}, line.why)),
    html("p", { class: "name" }, html("small", {}, "Line"), line.name),
  );
  const age = line.age === null ? null : line.age + lostFor;
  fill(byId("alarms"), ...line.alarms.map(alarm));
  fill(byId("figures"), ...figures(line, age));
  showPlots(line, age);
  fill(byId("events"), ...line.events.map(event));
  fill(byId("model"), ...facts(line).flatMap(([name, text]) => [html("dt", {}, name), html("dd", {}, text)]));
}

function showHeader(snapshot, lostFor) {
  const news = (title, text) => [icon("alarm"), html("p", {}, html("b", {}, title), ` ${text}`)];
  const problems = snapshot?.problems ?? [];
  const told = problems.slice(0, 3).map((problem) => `${capital(problem)}.`);
  if (problems.length > 3) told.push(`And ${problems.length - 3} more.`);
  let banner = [];
  if (lostFor) banner = news("Connection to the monitor lost.", "This page keeps trying.");
  else if (told.length) banner = news(snapshot.connected ? "Monitor not ready." : "Broker lost.", told.join(" "));
  fill(byId("banner"), ...banner);
  fill(byId("daemon"), snapshot?.name);
  if (lostFor) fill(byId("clock"), `No answer for ${duration(lostFor)}`);
  else if (snapshot) fill(byId("clock"), `Updated ${clock(1000 * snapshot.time)}`);
}

function showLines(lines, chosen) {
  byId("plant").hidden = lines.length === 1;
  const counts = Object.entries(LEVELS).map(([level, words]) => [lines.filter((l) => l.level === level), words]);
  const totals = counts.filter(([some]) => some.length).map(([some, words]) => `${some.length} ${words}`);
  fill(byId("totals"), ...totals.map((total) => html("span", {}, total)));
  const link = ({ name, level, title }) =>
    html(
      "a",
      { href: `#line=${encodeURIComponent(name)}`, class: level, "aria-current": name === chosen },
      icon(level),
      html("span", {}, html("b", {}, name), html("small", {}, title)),
    );
  fill(byId("lines"), ...byUrgency(lines).map(link));
}

function alarm({ kind, state, active, until, message }) {
  const level = ["unacknowledged", "acknowledged"].includes(state) ? "alarm" : "caution";
  const hidden = ["shelved", "suppressed"].includes(state);
  const tag = `${STATES[state] ?? state}${until ? ` until ${moment(until)}` : ""}`;
  return html(
    "article",
    { class: `card ${level}` },
    html("h2", {}, icon(level), `${capital(kind)} alarm`, html("span", { class: "tag" }, tag)),
    (active || !hidden) && html("p", {}, message),
  );
}

// Near the limit, a rounded ratio would contradict its verdict.
const ratio = (value) => (value > 1 && value < 1.01 ? "1.01" : value < 1000 ? value.toFixed(2) : number(value, 3));

function figures({ latest, recent, current, evidence, model, lag, late }, age) {
  const figure = (name, value, note) =>
    html("div", { class: "card" }, html("dt", {}, name), html("dd", {}, value), html("dd", { class: "note" }, note));
  const valid = recent.filter(([, value]) => value !== null);
  const rejected = valid.filter(([, , verdict]) => verdict === "reject");
  const now = current && latest;
  const judged = now && latest.ratio !== undefined;
  const stamped = lag === null ? (late ? ", after waiting at the broker" : "") : `, but stamped ${duration(age + lag)} ago`;
  const seen = age === null ? "since the monitor started" : `${duration(age)} ago${stamped} · ${latest?.id ?? ""}`;
  const promise = model ? `good product: about ${percent(model.alpha)}` : "";
  const share = Math.min(evidence, 1);
  return [
    figure("Latest reading", now ? VERDICTS[latest.verdict] : age === null ? "None" : late ? "Late" : "Out of date", seen),
    figure("Ratio to the limit", judged ? ratio(latest.ratio) : "–", (now && latest.detail) || "accepted up to 1"),
    figure(
      valid.length ? `Rejected, last ${valid.length}` : "Rejected",
      now && valid.length ? percent(rejected.length / valid.length) : "–",
      promise,
    ),
    figure("Evidence of a change", judged ? `${Math.floor(100 * share)}%` : "–", "the alarm rises at 100%"),
  ];
}

function showPlots({ current, recent, spectrum, lag, late }, age) {
  const old = current || age === null ? "" : `out of date: ${late && !lag ? "age unknown" : `${duration(age + lag)} old`}`;
  const superseded = spectrum?.superseded ? "out of date: later readings were invalid" : "";
  fill(byId("chart-note"), old);
  fill(byId("spectrum-note"), spectrum && (superseded || old || spectrum.id));
  byId("spectrum").classList.toggle("old", Boolean(superseded));
  drawChart(byId("chart"), recent);
  drawSpectrum(byId("spectrum"), spectrum);
  const region = ({ text }, n) => html("span", {}, html("b", { class: "number" }, n + 1), ` ${text}`);
  const cause = spectrum?.cause ? html("b", {}, capital(spectrum.cause.words || "the product differs")) : "";
  fill(byId("regions"), cause, ...(spectrum?.regions ?? []).map(region));
}

function event({ time, type, kind, change, message, why, lot }) {
  const title = capital(`${type === "alarm" ? `${kind} ` : ""}${type} ${change.replaceAll("_", " ")}`);
  const more = `${why ? ` Reason: ${why}` : ""}${lot ? ` (lot ${lot})` : ""}`;
  return html("li", {}, html("time", {}, moment(time)), html("p", {}, html("b", {}, title), message + more));
}

function facts({ model, refused, topic, latest, counts, missing }) {
  const whole = (count) => count.toLocaleString("en");
  const totals = Object.entries(VERDICTS).map(([key, word]) => `${whole(counts[key])} ${word.toLowerCase()}`);
  return [
    ["Model", model?.id ?? "none"],
    ["Refused", refused],
    ["Method", model?.method],
    [model?.classes.length > 1 ? "Classes" : "Class", model?.classes.join(", ")],
    ["Axis", model?.axis],
    ["Topic", topic],
    ["Product", latest?.product],
    ["Lot", latest?.lot],
    ["Since start", [...totals, `${whole(missing)} missing`].join(", ")],
  ].filter(([, text]) => text);
}
