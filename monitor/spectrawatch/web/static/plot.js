// What the charts share: a uPlot that follows its box's size and the page's colours, with marks laid over it.

import { fill, html } from "./dom.js";
import { number } from "./words.js";

const style = getComputedStyle(document.documentElement);
export const colour = (name) => style.getPropertyValue(`--${name}`).trim();
export const rem = () => parseFloat(style.fontSize);

export function axis(more = {}) {
  const rule = { stroke: colour("rule"), width: 1 };
  const font = `${Math.round(0.8 * rem())}px ${style.fontFamily}`;
  const values = (_, splits) => splits.map((value) => number(value, 6));
  return { stroke: colour("soft"), font, grid: rule, ticks: { ...rule, size: 3 }, gap: 3, values, ...more };
}

export const xAxis = (more) => axis({ size: 1.6 * rem(), space: 5 * rem(), ...more });
export const yAxis = (more) => axis({ size: 3.2 * rem(), space: 1.7 * rem(), ...more });

// The series of a band between the first two after x.
export const band = () => ({
  series: [{}, ...[1, 2].map(() => ({ stroke: colour("band"), points: { show: false } }))],
  bands: [{ series: [2, 1], fill: colour("band") }],
});

export function extent(values, margin = 0) {
  const known = values.filter(Number.isFinite);
  const low = Math.min(...known), high = Math.max(...known), more = margin * (high - low || Math.abs(high) || 1);
  return known.length ? [low - more, high + more] : [0, 1];
}

export class Plot {
  chart = null;
  #made = "";
  #view = null;
  #layer = html("div", { class: "layer" });

  // `options` gives uPlot's for a view, and `made` gets each new chart.
  constructor(box, options, made = () => {}) {
    Object.assign(this, { box, options, made });
    new ResizeObserver(() => this.#view && this.show(this.#view)).observe(box);
  }

  // A view has uPlot's `data`, the ranges `x` and `y`, and `marks`. A change of its `kind` makes a new chart.
  show(view) {
    this.#view = view;
    const { clientWidth: width, clientHeight: height } = this.box;
    if (width < 6 * rem() || !height) return;
    const made = [colour("text"), rem(), view.kind, view.reversed].join();
    if (made !== this.#made) {
      this.#made = made;
      this.chart?.destroy();
      const x = { time: Boolean(view.timed), dir: view.reversed ? -1 : 1, range: () => this.#view.x };
      const scales = { x, y: { range: () => this.#view.y } };
      const usual = { width, height, scales, legend: { show: false }, cursor: { show: false } };
      this.chart = new uPlot({ ...usual, ...this.options(view) }, view.data, this.box);
      this.chart.over.append(this.#layer);
      this.made(this.chart);
    }
    this.chart.batch(() => {
      if (width !== this.chart.width || height !== this.chart.height) this.chart.setSize({ width, height });
      this.chart.setData(view.data);
    });
    fill(this.#layer, view.marks);
  }
}

// The style of a mark that covers `from` to `to` of the range `x`.
export function across([low, high], from, to, reversed = false) {
  const share = (value) => 100 * Math.min(Math.max((value - low) / (high - low), 0), 1);
  return `${reversed ? "right" : "left"}: ${share(from).toFixed(2)}%; width: ${(share(to) - share(from)).toFixed(2)}%;`;
}

// Draws a verdict's own sign at a place on the canvas.
export function sign(pen, verdict, x, y, size) {
  pen.beginPath();
  pen.fillStyle = pen.strokeStyle = colour(verdict === "accept" ? "data" : verdict);
  if (verdict === "accept") pen.arc(x, y, size, 0, 2 * Math.PI);
  else if (verdict === "reject") [[0, -1.6], [1.5, 1.1], [-1.5, 1.1]].forEach(([dx, dy]) => pen.lineTo(x + dx * size, y + dy * size));
  else {
    for (const side of [-1.3, 1.3]) {
      pen.moveTo(x - 1.3 * size, y - side * size);
      pen.lineTo(x + 1.3 * size, y + side * size);
    }
    return pen.stroke();
  }
  pen.fill();
}
