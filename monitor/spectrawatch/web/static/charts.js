// The control chart and the spectrum, drawn at the size that they have on the screen.

import { moment, number, svg } from "./dom.js";

const LEFT = 52, RIGHT = 10, BOTTOM = 24;

const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);
const label = (x, y, anchor, text, kind = "") => svg("text", { x, y, "text-anchor": anchor, class: kind }, text);
const path = (kind, steps) => svg("path", { class: kind, d: steps.join("") });
const at = (x, y) => `${x.toFixed(1)},${y.toFixed(1)}`;

function extent(values) {
  const known = values.filter(Number.isFinite);
  return [Math.min(...known), Math.max(...known)];
}

function ticks(low, high, wanted) {
  const rough = (high - low) / wanted;
  if (!(rough > 0 && rough < Infinity)) return [low];
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

// A missing value leaves a gap.
const curve = (xs, values, y) =>
  values.map((value, n) => (value === null ? "" : `${values[n - 1] == null ? "M" : "L"}${at(xs[n], y(value))}`));

const grid = (values, y, width) =>
  values.flatMap((value) => [
    path("grid", [`M${at(LEFT, y(value))}H${width - RIGHT}`]),
    label(LEFT - 7, y(value) + 4, "end", number(value, 6)),
  ]);

function draw(plot, data, empty, parts) {
  const { width, height } = plot.getBoundingClientRect();
  if (width <= LEFT + RIGHT) return; // in the midst of a resize
  plot.replaceChildren(...(data ? parts(data, width, height) : [label(width / 2, height / 2, "middle", empty)]));
}

export const drawChart = (plot, recent) => draw(plot, recent.length && recent, "No readings yet", chart);
export const drawSpectrum = (plot, spectrum) => draw(plot, spectrum, "No spectrum yet", spectra);

function chart(recent, width, height) {
  const ratios = recent.map(([, ratio]) => (ratio === null ? null : Math.max(ratio, 0.01)));
  const [low, high] = extent([...ratios, 0.5, 2]).map(Math.log10);
  const rail = height - BOTTOM - 8;
  const logY = scale(low - 0.05, high + 0.05, ratios.includes(null) ? rail - 14 : rail + 8, 20);
  const y = (ratio) => logY(Math.log10(ratio));
  const x = scale(Math.min(0, recent.length - 30), recent.length - 1, LEFT + 5, width - RIGHT - 5);
  const xs = recent.map((_, n) => x(n));
  const marks = (verdict, shape) =>
    path(verdict, recent.map((reading, n) => (reading[2] === verdict ? shape(xs[n], ratios[n]) : "")));
  const powers = ticks(Math.floor(low), Math.ceil(high), Math.min(6, Math.ceil(high) - Math.floor(low)));
  const levels = powers
    .flatMap((power) => (high - low > 2.5 ? [1] : [1, 2, 5]).map((factor) => factor * 10 ** power))
    .filter((ratio) => Math.log10(ratio) >= low - 0.05 && Math.log10(ratio) <= high + 0.05);
  const last = recent.length - 1;
  const stamps = [[last, "end"], [0, "start"], [last >> 1, "middle"]].slice(0, 1 + (xs[last] - xs[0]) / 170);
  return [
    svg("rect", { class: "inside", x: LEFT, y: y(1), width: width - LEFT - RIGHT, height: logY(low - 0.05) - y(1) }),
    ...grid(levels, y, width),
    label(0, 11, "start", "Ratio to the limit, on a log scale"),
    path("trace", curve(xs, ratios, y)),
    marks("accept", (x, ratio) => `M${at(x, y(ratio))}h0`),
    marks("reject", (x, ratio) => `M${at(x, y(ratio) - 3.6)}l3.4,6h-6.8z`),
    marks("invalid", (x) => `M${at(x - 3, rail - 3)}l6,6m0,-6l-6,6`),
    path("limit", [`M${at(LEFT, y(1))}H${width - RIGHT}`]),
    label(0, y(1) + 4, "start", "limit", "strong"),
    ...stamps.map(([n, anchor]) => label(xs[n], height - 6, anchor, moment(1000 * recent[n][0]))),
  ];
}

function spectra(data, width, height) {
  const floor = height - BOTTOM, count = data.x.length, margin = data.names ? 0.5 : 0;
  const x = scale(data.x[0] - margin, data.x[count - 1] + margin, LEFT, width - RIGHT);
  const xs = data.x.map(x);
  const regions = data.regions.map((region) => {
    const [from, to] = extent([x(region.from - margin), x(region.to + margin)]);
    return [(from + to) / 2, Math.max(to - from, 4)];
  });
  // Neighbours' numbers go one below the other, or 3 and 2 would read as 32.
  const numbers = regions.map(([middle], n) => {
    const near = regions.slice(0, n).filter(([other]) => Math.abs(other - middle) < 16);
    return label(middle, 32 + 15 * near.length, "middle", n + 1, "strong");
  });
  const pane = (title, values, low, high, top, bottom) => {
    const [least, most] = extent([...values, ...low, ...high]);
    const y = scale(least, most, bottom - 4, top + 24);
    const outline = [...curve(xs, high, y), ...low.map((value, n) => `L${at(xs[n], y(value))}`).reverse()];
    return [
      ...grid(ticks(least, most, (bottom - top) / 28), y, width),
      path("band", outline),
      ...regions.map(([middle, wide]) =>
        svg("rect", { class: "region", x: middle - wide / 2, y: top + 18, width: wide, height: bottom - top - 18 }),
      ),
      path("spectrum", curve(xs, values, y)),
      label(0, top + 11, "start", title),
    ];
  };
  // Process variables share no scale, so only their offsets can be drawn together.
  const split = data.names ? 0 : 0.56 * floor;
  const edge = (level) => xs.map(() => level);
  return [
    ...(data.names ? [] : pane("As measured", data.y, data.low, data.high, 0, split)),
    ...pane("Scaled so that the band is ±1", data.offset, edge(-1), edge(1), split && split + 4, floor),
    ...numbers,
    ...(data.names ? names(data.names, xs, width, height) : positions(data, x, width, height)),
  ];
}

function names(all, xs, width, height) {
  const every = Math.ceil((90 * all.length) / (width - LEFT));
  const short = (name) => (name.length > 11 ? `${name.slice(0, 10)}…` : name);
  return all.flatMap((name, n) => (n % every ? [] : [label(xs[n], height - 6, "middle", short(name))]));
}

function positions(data, x, width, height) {
  const shown = ticks(...extent(data.x), width / 80).filter((value) => x(value) < width - 62);
  return [
    ...shown.map((value) => label(x(value), height - 6, "middle", number(value, 6))),
    label(width - RIGHT, height - 6, "end", data.unit),
  ];
}
