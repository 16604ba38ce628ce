// Asks the daemon for a snapshot each second, and shows the screen that the address names.

import { askSnapshot } from "./api.js";
import { showAccount } from "./controls.js";
import { byId, fill, html } from "./dom.js";
import { showHeader, showTab, showTotals } from "./header.js";
import { icon } from "./levels.js";
import { showLine } from "./line.js";
import { showOverview } from "./overview.js";
import { name } from "./words.js";

const EVERY_MS = 1000, HIDDEN_EVERY_MS = 5000, LOST_MS = 4000;
const LOST = { level: "unknown", title: "State unknown", why: "What is shown is out of date.", current: false };

// `about` is the line that the snapshot was asked for, or null for the overview.
let snapshot = null, about = null, answeredAt = Date.now(), askedAt = 0, asking = false, failed = false;

const route = () => new URLSearchParams(location.hash.slice(1));
const chosen = () => route().get("line") || null;
const waited = () => Math.abs(Date.now() - answeredAt);

// While the daemon does not answer, its last snapshot is shown as old, with the alarms that it had.
function aged(lostFor) {
  const old = (line) => ({ ...line, ...LOST, age: line.age === null ? null : line.age + lostFor });
  return { ...snapshot, lostFor, lines: snapshot.lines.map(old), line: snapshot.line && old(snapshot.line) };
}

function draw() {
  // A hidden tab asks seldom, so there only a failed request shows that the daemon is lost.
  const lostFor = waited() > LOST_MS && (failed || !document.hidden) ? waited() / 1000 : 0;
  const now = snapshot && lostFor ? aged(lostFor) : snapshot;
  showHeader(now, lostFor);
  if (!now) return;
  showTab(now);
  if (document.hidden) return;
  const line = chosen(), known = now.lines.some((each) => each.name === line);
  if (line && known && about !== line && !lostFor) return;
  const screen = !line ? "overview" : now.line?.name === line ? "line" : "no-line";
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== screen;
  document.body.className = lostFor ? "lost" : "";
  showAccount(now.access);
  showTotals(now, screen !== "overview");
  if (screen === "overview") showOverview(now);
  else if (screen === "line") showLine(now, route().get("span"));
  else showNoLine(line, known);
}

function showNoLine(line, known) {
  const [title, why] = known
    ? [LOST.title, "The monitor does not answer."]
    : ["No such line", "This monitor has no line of that name. It may have been renamed or removed."];
  fill(
    byId("no-line"),
    html("section", { class: "state unknown" }, icon("unknown"), html("div", {}, html("p", { class: "name" }, name(line)), html("h1", {}, title), html("p", {}, why))),
  );
}

async function poll() {
  if (asking) return;
  const line = chosen();
  asking = true;
  askedAt = Date.now();
  try {
    const query = line && !document.hidden ? { line } : { overview: "" };
    snapshot = await askSnapshot(query, LOST_MS / 1000);
    about = query.line ?? null;
    answeredAt = Date.now();
    failed = false;
  } catch {
    failed = true;
  }
  asking = false;
  if (chosen() !== line) poll();
  else draw();
}

function tick() {
  if (document.hidden) {
    // What was left on the screen would be old when someone comes back to it.
    document.body.className = "blank";
    if (Math.abs(Date.now() - askedAt) >= HIDDEN_EVERY_MS) poll();
  } else if (asking) draw();
  else poll();
}

setInterval(tick, EVERY_MS);
addEventListener("hashchange", ({ oldURL }) => {
  if (new URLSearchParams(new URL(oldURL).hash.slice(1)).get("line") !== chosen()) scrollTo(0, 0);
  poll();
});
addEventListener("redraw", draw);
addEventListener("refresh", poll);
document.addEventListener("visibilitychange", tick);
poll();
