// Asks the daemon for a snapshot each second, while someone can see the page.

import { byUrgency, show } from "./view.js";

const EVERY_MS = 1000, LOST_MS = 4000;

let snapshot = null, answeredAt = Date.now(), asking = false, first = null;

const chosen = () => new URLSearchParams(location.hash.slice(1)).get("line") ?? first;

// Judged by the time since the last answer, so that a hung daemon counts like a dead one.
function redraw() {
  const waited = Math.abs(Date.now() - answeredAt);
  show(snapshot, waited > LOST_MS ? waited / 1000 : 0);
}

async function ask() {
  const line = chosen();
  asking = true;
  try {
    const address = `live.json?line=${encodeURIComponent(line ?? "")}`;
    snapshot = await (await fetch(address, { signal: AbortSignal.timeout(LOST_MS) })).json();
    answeredAt = Date.now();
    first ??= byUrgency(snapshot.lines)[0].name;
  } catch {
    // `redraw` tells of the loss once it has lasted.
  }
  asking = false;
  if (chosen() !== line && chosen() !== snapshot?.line.name) await ask();
  else redraw();
}

function tick() {
  if (document.hidden) document.title = "SpectraWatch"; // a state left in the tab would grow old
  else if (asking) redraw();
  else ask();
}

setInterval(tick, EVERY_MS);
addEventListener("hashchange", tick);
addEventListener("resize", redraw);
document.addEventListener("visibilitychange", tick);
tick();
