// Asks the daemon for a snapshot each second, while someone can see the page.

import { byId } from "./dom.js";
import { byUrgency, show } from "./view.js";

const EVERY_MS = 1000, LOST_MS = 4000;

let snapshot = null, answeredAt = Date.now(), asking = false, first = null;

const chosen = () => new URLSearchParams(location.hash.slice(1)).get("line") ?? first;

// Judged by the time since the last answer, so that a hung daemon counts like a dead one.
function redraw() {
  if (document.hidden) return;
  const waited = Math.abs(Date.now() - answeredAt);
  show(snapshot, waited > LOST_MS ? waited / 1000 : 0);
}

async function ask() {
  const line = chosen();
  asking = true;
  try {
    const address = `live.json?line=${encodeURIComponent(line ?? "")}`;
    const answer = await fetch(address, { signal: AbortSignal.timeout(LOST_MS) });
    if (!answer.ok) throw new Error("a proxy answered for the daemon");
    snapshot = await answer.json();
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
  if (document.hidden) {
    // A state left in the tab would be old when someone comes back to it.
    document.title = "SpectraWatch";
    byId("screen").className = "blank";
  } else if (asking) redraw();
  else ask();
}

setInterval(tick, EVERY_MS);
addEventListener("hashchange", tick);
addEventListener("resize", redraw);
document.addEventListener("visibilitychange", tick);
tick();
