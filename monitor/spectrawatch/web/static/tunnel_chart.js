// A batch's progress against its age, in the tunnel of good batches.

import { byId, fill, html } from "./dom.js";
import { Plot, band, extent, rem, sign, xAxis, yAxis } from "./plot.js";
import { counted, own } from "./words.js";

let readings = [];

function draw(chart) {
  chart.ctx.save();
  for (const [age, progress, verdict] of readings) {
    sign(chart.ctx, verdict, chart.valToPos(age, "x", true), chart.valToPos(progress, "y", true), 0.15 * rem() * uPlot.pxRatio);
  }
  chart.ctx.restore();
}

const plot = new Plot(byId("tunnel"), () => ({ ...band(), axes: [xAxis(), yAxis()], hooks: { draw: [draw] } }));

export function showTunnel(tunnel) {
  byId("tunnel-card").hidden = !tunnel;
  if (!tunnel) return;
  const { ages, low, high } = tunnel.trajectory, column = (n) => readings.map((reading) => reading[n]);
  readings = tunnel.readings;
  fill(byId("tunnel-title"), html("span", {}, "Trajectory of lot ", own(tunnel.lot), " ", html("span", { class: "note" }, counted(readings.length, "reading"))));
  plot.show({ data: [ages, low, high], x: extent([...ages, ...column(0)], 0.01), y: extent([...low, ...high, ...column(1)], 0.05) });
}
