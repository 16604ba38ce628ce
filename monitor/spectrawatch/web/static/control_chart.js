// The control chart: ratios on a log scale against true time, with lots, alarms, outages and model changes.

import { fill, html } from "./dom.js";
import { conclusionOf, recordAddress } from "./lots.js";
import { Plot, across, colour, extent, rem, sign, xAxis, yAxis } from "./plot.js";
import { counted, dateOf, days, minutes, moment, number, own, ratio, seconds } from "./words.js";

const log = (value) => Math.log10(Math.min(Math.max(value, 0.01), 1e30));

// The history's points, and after them the latest readings that it did not hold yet when it was read.
export function readingsOf(columns, recent, { since, until = Infinity }) {
  const names = Object.keys(columns ?? {});
  const points = (columns?.first ?? []).map((_, n) => Object.fromEntries(names.map((name) => [name, columns[name][n]])));
  // A time that has passed through text may differ in its last digit.
  const end = Math.max(since, ...points.map((point) => point.last + 1e-6));
  const newer = recent.filter(([time]) => time > end && time <= until).sort(([one], [other]) => one - other);
  const point = ([time, value, verdict]) => ({
    first: time, last: time, low: value, high: value, worst: null, readings: 1,
    rejected: Number(verdict === "reject"), invalid: Number(verdict === "invalid"),
  });
  return [...points, ...newer.map(point)];
}

const timeOf = ({ first, last }) => (first + last) / 2;

function timeLabels(_chart, splits, _axis, _space, step) {
  return splits.map(dateOf).map((date) => {
    const midnight = !(date.getHours() || date.getMinutes() || date.getSeconds());
    return (midnight ? days : step < 60 ? seconds : minutes)(date);
  });
}

function ratioSplits(_chart, _axis, low, high) {
  const factors = high - low > 2.5 ? [1] : high - low > 0.9 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  const step = Math.ceil((high - low) / 6), splits = [];
  for (let power = step * Math.floor(low / step); power <= high; power += step) {
    splits.push(...factors.map((factor) => power + Math.log10(factor)));
  }
  return splits.filter((split) => split >= low && split <= high);
}

export class ControlChart {
  #tip = html("p", { class: "tip", hidden: "" });
  #points = [];

  // `pick` gets the number of a chosen reading, and `zoom` the ends of a stretch of time.
  constructor(box, pick, zoom) {
    const options = () => ({
      padding: [1.7 * rem(), 0.6 * rem(), 0, 0].map(Math.round),
      series: [{}, { paths: () => null, points: { show: false } }],
      axes: [
        xAxis({ values: timeLabels }),
        yAxis({ splits: ratioSplits, values: (_, splits) => splits.map((split) => (split ? number(10 ** split, 2) : "limit 1")) }),
      ],
      cursor: { x: false, y: false, points: { show: false }, drag: { x: true, y: false, setScale: false, dist: 8 } },
      hooks: {
        draw: [(chart) => this.#draw(chart)],
        setSelect: [(chart) => {
          const { left, width } = chart.select, [since, until] = [left, left + width].map((x) => chart.posToVal(x, "x"));
          chart.setSelect({ width: 0, height: 0 }, false);
          if (width > 0) zoom(since, Math.max(until, since + 1));
        }],
      },
    });
    this.plot = new Plot(box, options, (chart) => {
      chart.over.append(this.#tip);
      chart.over.addEventListener("pointermove", (event) => this.#describe(chart, event));
      chart.over.addEventListener("pointerleave", () => (this.#tip.hidden = true));
      chart.over.addEventListener("click", (event) => {
        const point = this.#nearest(chart, event, this.#points.filter(({ worst }) => worst !== null));
        if (point) pick(point.worst);
      });
    });
  }

  show({ line, since, until, points, lots, marks, picked, empty }) {
    this.#points = points;
    const margin = (until - since) / 100, x = [since - margin, until + margin];
    const ratios = points.flatMap(({ low, high }) => (high === null ? [] : [log(low), log(high)]));
    // Marks have their labels at the top, and invalid readings stand at the bottom.
    const [low, high] = extent([...ratios, log(0.5), log(2)], 0.08), y = [low, high + 0.08 * (high - low)];
    const within = ({ first, last }) => (first ?? since) <= until && (last ?? until) >= since;
    const place = ({ first, last }) => across(x, first ?? x[0], last ?? until);
    const mark = (each) => html("div", { class: `mark of-${each.type}`, style: place(each), "data-text": each.text }, html("span", {}, each.text));
    const lot = (each) => {
      const [level, words] = conclusionOf(each), title = `Lot ${each.lot}: ${words}`;
      const link = { href: recordAddress(line, each.lot), target: "_blank", title, tabindex: -1 };
      return html("a", { ...link, class: `lot ${level}`, style: place(each), "data-key": each.lot }, own(each.lot));
    };
    const ends = lots.filter((each) => each.end_point).map(({ end_point: at }) => ({ type: "end", text: "end point", first: at, last: at }));
    this.marks = [...marks, ...ends].filter(within);
    this.plot.show({
      timed: true, x, y,
      data: [points.map(timeOf), points.map(({ high }) => (high === null ? null : log(high)))],
      marks: [
        this.marks.map(mark),
        lots.filter((each) => each.first !== null).reverse().map(lot),
        picked && within({ first: picked.time, last: picked.time }) && html("div", { class: "mark of-picked", style: across(x, picked.time, picked.time) }),
        !points.length && html("p", { class: "empty" }, empty),
      ],
    });
  }

  #place(chart, point, onCanvas) {
    const floor = onCanvas ? chart.bbox.top + chart.bbox.height - 0.4 * rem() * uPlot.pxRatio : chart.over.clientHeight - 0.4 * rem();
    const y = (value) => (value === null ? floor : chart.valToPos(log(value), "y", onCanvas));
    return { x: chart.valToPos(timeOf(point), "x", onCanvas), top: y(point.high), bottom: y(point.low), floor };
  }

  #draw(chart) {
    const { ctx: pen, bbox: { left, top, width, height } } = chart, unit = (rem() / 15) * uPlot.pxRatio;
    const limit = chart.valToPos(0, "y", true), size = unit * (this.#points.length * unit > width / 2.5 ? 1.4 : 2.3);
    const line = (stroke, x1, y1, x2, y2) => {
      pen.strokeStyle = stroke;
      pen.beginPath();
      pen.moveTo(x1, y1);
      pen.lineTo(x2, y2);
      pen.stroke();
    };
    pen.save();
    pen.lineWidth = 1.3 * unit;
    pen.fillStyle = colour("inside");
    pen.fillRect(left, limit, width, top + height - limit);
    const [accepted, rejected] = [colour("band"), colour("faint-reject")];
    const placed = this.#points.map((point) => ({ ...point, ...this.#place(chart, point, true) }));
    // A point that stands for several readings reaches from their lowest ratio to their highest.
    for (const { x, top, bottom, rejected: any } of placed.filter(({ high, low }) => high !== low)) {
      if (bottom > limit) line(accepted, x, bottom, x, Math.max(top, limit));
      if (any) line(rejected, x, Math.min(bottom, limit), x, top);
    }
    for (const { x, top, floor, high, rejected: any, invalid } of placed) {
      if (high !== null) sign(pen, any ? "reject" : "accept", x, top, size);
      if (invalid) sign(pen, "invalid", x, floor, 2.3 * unit);
    }
    pen.setLineDash([6 * unit, 4 * unit]);
    line(colour("text"), left, limit, left + width, limit);
    pen.restore();
  }

  #nearest(chart, { clientX, clientY, target }, points) {
    const { left, top } = chart.over.getBoundingClientRect();
    let best = null, least = Infinity;
    for (const point of target.closest("a") ? [] : points) {
      const at = this.#place(chart, point, false), across = Math.abs(at.x + left - clientX);
      const distance = Math.hypot(across, at.top + top - clientY);
      if (across < 2 * rem() && distance < least) [best, least] = [point, distance];
    }
    return best;
  }

  #describe(chart, event) {
    const point = this.#nearest(chart, event, this.#points), x = event.clientX - chart.over.getBoundingClientRect().left;
    const [from, to] = [x - 4, x + 4].map((place) => chart.posToVal(place, "x"));
    const marks = this.marks.filter(({ first, last }) => (first ?? from) <= to && (last ?? to) >= from).map(({ text }) => text);
    const value = point && (point.high === null ? "invalid" : ratio(point.high));
    const reading = point && `${moment(point.first)}: ${value}${point.readings > 1 ? `, the highest of ${counted(point.readings, "reading")}` : ""}`;
    const words = [reading, ...new Set(marks)].filter(Boolean);
    fill(this.#tip, words.join(" · "));
    this.#tip.hidden = !words.length;
    this.#tip.classList.toggle("left", x > chart.over.clientWidth / 2);
  }
}
