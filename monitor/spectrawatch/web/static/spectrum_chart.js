// A spectrum over its reference band: as measured, and scaled so that the band is ±1.

import { byId, fill, html } from "./dom.js";
import { Plot, across, band, colour, extent, rem, xAxis, yAxis } from "./plot.js";
import { own, sentence } from "./words.js";

let names = [];

// Process variables stand at 0, 1, 2 and so on.
const namedAxis = () => ({
  incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000],
  values: (_, splits) => splits.map((split) => names[split] ?? "").map((name) => (name.length > 11 ? `${name.slice(0, 5)}…${name.slice(-5)}` : name)),
});

const options = (labelled) => ({ kind: named }) => {
  const { series, bands } = band();
  const spectrum = { stroke: colour("data"), width: rem() / 10, points: { show: named } };
  const labels = labelled ? (named ? namedAxis() : {}) : { size: 4, values: (_, splits) => splits.map(() => "") };
  return { padding: [1.3 * rem(), rem(), 0, 0].map(Math.round), series: [...series, spectrum], bands, axes: [xAxis(labels), yAxis()] };
};

const measured = new Plot(byId("measured"), options(false)), scaled = new Plot(byId("scaled"), options(true));

export function showSpectrum(spectrum, old) {
  byId("spectrum").className = spectrum ? (old ? "stale" : "") : "blank";
  if (!spectrum) return fill(byId("regions"));
  const { x, y, low, high, offset, regions, cause, unit } = spectrum, named = Boolean(spectrum.names);
  names = Object.fromEntries((spectrum.names ?? []).map((name, n) => [x[n], name]));
  const reversed = x[0] > x.at(-1), margin = named ? 0.5 : 0, [first, last] = extent(x), range = [first - margin, last + margin];
  const show = (plot, title, curves, numbered) => {
    // Neighbours' numbers stand at different heights, or 3 and 2 would read as 32.
    const region = (each, n) => {
      const [from, to] = extent([each.from, each.to]);
      const label = numbered && html("b", { style: `top: ${1.1 * n}em;` }, n + 1);
      return html("div", { class: "mark region", style: across(range, from - margin, to + margin, reversed) }, label);
    };
    const data = [x, ...curves].map((values) => (reversed ? [...values].reverse() : values));
    const marks = [html("p", { class: "caption" }, title), regions.map(region)];
    plot.show({ kind: named, reversed, data, x: range, y: extent(curves.flat(), 0.05), marks });
  };
  // Process variables share no scale, so only their offsets can be drawn together.
  byId("measured").hidden = named;
  if (!named) show(measured, `As measured${unit ? `, against ${unit}` : ""}`, [low, high, y], true);
  show(scaled, "Scaled so that the band is ±1", [x.map(() => -1), x.map(() => 1), offset], named);
  fill(
    byId("regions"),
    cause && html("b", { class: "cause" }, sentence(causeWords(cause))),
    regions.length > 0 && html("span", {}, "This reading differs most at"),
    regions.map(({ text }, n) => html("span", { class: "region-text" }, html("b", { class: "number" }, n + 1), " ", own(text))),
    !regions.length && [html("span", {}, html("i", { class: "accept" }, "━"), " spectrum"), html("span", {}, html("i", { class: "swatch of-band" }), " reference band")],
  );
}

// The words of an instrument's fault are a whole clause. Those of any other cause lack their subject.
const causeWords = ({ name, words }) =>
  `Likely cause: ${["axis_shift", "noise"].includes(name) ? words : `the product ${words || "itself differs"}`}.`;
