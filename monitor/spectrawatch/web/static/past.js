// The parts of a line's screen that come from the history: its chart, its lots, and any reading's spectrum.

import { Followed, address, lineAddress, redraw } from "./api.js";
import { ControlChart, readingsOf } from "./control_chart.js";
import { actions, button, byId, fill, html } from "./dom.js";
import { nothing } from "./events.js";
import { chip } from "./levels.js";
import { conclusionOf, recordAddress } from "./lots.js";
import { showSpectrum } from "./spectrum_chart.js";
import { showTunnel } from "./tunnel_chart.js";
import { VERDICTS, capital, counted, duration, minutes, moment, own, ratio, whole } from "./words.js";

const SHORTEST_SECONDS = 30;
const past = new Followed("history/chart.json", redraw), reading = new Followed("history/reading.json", redraw);
// `zoom` is a stretch of time chosen in the chart, and `picked` the number of a past reading.
let shown = {}, zoom = null, picked = null;

function choose(choice) {
  ({ zoom, picked } = { zoom, picked, ...choice });
  redraw();
}

function pick(number) {
  choose({ picked: number });
  byId("spectrum-card").scrollIntoView({ block: "nearest" });
}

const chart = new ControlChart(byId("chart"), pick, (since, until) => choose({ zoom: { since, until } }));

actions.span = ({ span }) => {
  location.replace(lineAddress(shown.line, span));
  choose({ zoom: null });
};
actions.step = ({ by }) => choose({ picked: Math.min(Math.max(picked + Number(by), 0), reading.data?.last ?? Infinity) });
actions.latest = () => choose({ picked: null });
actions.worst = () => pick(shown.worst);

const spans = (shifts) => ({
  minutes: ["10 min", 600],
  hour: ["Hour", 3600],
  shift: ["Shift", 86400 / shifts.length],
  day: ["Day", 86400],
  week: ["Week", 7 * 86400],
});

export function showPast({ line, time, shifts, news, lostFor }, wanted) {
  if (line.name !== shown.line) zoom = picked = null;
  const choices = spans(shifts), span = Object.hasOwn(choices, wanted) ? wanted : "hour", length = choices[span][1];
  const query = { line: line.name, ...(zoom ?? { since: Math.floor(time - length) }) };
  // The history lags a moment behind the snapshot, so it is also read now and then with no news.
  const version = JSON.stringify([news, line.counts, Math.floor(time / (line.age !== null && line.age < 3 ? 1 : 10))]);
  if (!lostFor) past.follow(JSON.stringify([line.name, zoom ?? span]), version, length / 4000, query);
  const { data } = past, points = readingsOf(data?.points, line.recent, query);
  let { since, until = Math.max(time, points.at(-1)?.last ?? 0) } = query;
  // A line that is younger than the span fills the chart with what it has.
  if (!zoom && data?.whole && points.length) since = Math.max(since, Math.min(points[0].first, until - SHORTEST_SECONDS));
  const worst = points.reduce((one, other) => (other.worst !== null && other.high > (one?.high ?? 0) ? other : one), null);
  shown = { line: line.name, worst: worst?.worst };
  if (picked !== null && !lostFor) reading.follow(`${line.name} ${picked}`, "", 2, { line: line.name, number: picked });

  fill(byId("spans"), Object.entries(choices).map(([key, [label]]) => button(label, "span", { span: key }, { "aria-pressed": String(key === span && !zoom) })));
  fill(byId("chart-note"), outOfDate(line));
  const loading = !data && !past.problem;
  chart.show({ line: line.name, since, until, points: loading ? [] : points, lots: data?.lots ?? [], marks: data?.marks ?? [], picked: picked === null ? null : reading.data, empty: loading ? "Loading" : "No readings in this time" });
  showFoot(loading ? [] : points, query, worst, lostFor);
  showLots(line.name, data, lostFor);
  showTunnel(data?.tunnel);
  if (picked === null) showLatest(line);
  else showPicked();
}

function outOfDate({ current, age, lag, late }) {
  if (current || age === null) return "";
  return `out of date: ${late && !lag ? "age unknown" : `${duration(age + lag)} old`}`;
}

function showFoot(points, query, worst, lostFor) {
  const sum = (name) => points.reduce((total, point) => total + point[name], 0);
  const invalid = sum("invalid") ? `, ${whole(sum("invalid"))} invalid` : "";
  fill(
    byId("chart-foot"),
    html(
      "span",
      { class: "note" },
      points.length > 0 && `${counted(sum("readings"), "reading")}, ${whole(sum("rejected"))} rejected${invalid}. `,
      past.problem && !lostFor && `The history cannot be read. ${past.problem}`,
      past.data?.cut && "Only the latest lots and alarms are marked.",
    ),
    worst && button(`Worst: ${ratio(worst.high)}`, "worst"),
    worst && html("a", { class: "button", href: address("download/spectra.csv", query), target: "_blank" }, "Download spectra"),
  );
}

function showLots(line, data, lostFor) {
  const row = (lot) => {
    const [level, words] = conclusionOf(lot);
    const when = lot.first === null ? "" : `${moment(lot.first, minutes)} to ${lot.running ? "now" : moment(lot.last, minutes)} · `;
    return html(
      "li",
      { "data-key": lot.lot },
      html("p", {}, html("a", { href: recordAddress(line, lot.lot), target: "_blank", class: "record", title: "Open the record" }, own(lot.lot)), chip(level, words)),
      html(
        "p",
        { class: "note" },
        html("span", {}, `${when}${whole(lot.rejected)} of ${whole(lot.readings)} rejected`),
        html("a", { href: address("download/spectra.csv", { line, lot: lot.lot }), target: "_blank" }, "Spectra"),
      ),
      lot.conclusion === "incomplete" && html("p", { class: "note" }, `${capital(lot.reason)}.`),
    );
  };
  const none = past.problem && !lostFor ? past.problem : data ? "None yet. A reading or a command names the lot." : "";
  fill(byId("lots"), data?.recent_lots.length ? data.recent_lots.map(row) : nothing(none));
}

function showLatest(line) {
  const { spectrum } = line, old = spectrum?.superseded ? "out of date: later readings were invalid" : outOfDate(line);
  fill(byId("spectrum-title"), "Latest spectrum");
  fill(byId("steps"));
  fill(byId("spectrum-note"), spectrum ? (old ? html("b", {}, old) : [own(spectrum.id), " · Choose a point in the chart for an earlier one."]) : "No spectrum yet.");
  showSpectrum(spectrum, Boolean(old));
}

function showPicked() {
  const { data, problem } = reading;
  fill(byId("steps"), button("‹", "step", { by: -1 }, { "aria-label": "The reading before" }), button("›", "step", { by: 1 }, { "aria-label": "The reading after" }), button("Latest", "latest"));
  fill(byId("spectrum-title"), data ? `Reading of ${moment(data.time)}` : "Past reading");
  if (!data) {
    fill(byId("spectrum-note"), problem ?? "Loading");
    return showSpectrum(null, false);
  }
  const judged = data.ratio === null ? `: ${data.reason.replaceAll("_", " ")}` : ` at ${ratio(data.ratio)}`;
  fill(byId("spectrum-note"), html("b", {}, VERDICTS[data.verdict] + judged), " · ", own(data.id), data.lot && [" · lot ", own(data.lot)], data.note && `. ${data.note}`);
  showSpectrum(data.spectrum, false);
}
