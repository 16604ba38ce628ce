// What every screen has: the tab, the header, the monitor's own problems, and the count of lines by level.

import { byId, fill, html } from "./dom.js";
import { LEVELS, alarmLevel, alarmName, grouped, icon, iconAddress, urgentLevel } from "./levels.js";
import { capital, clock, duration, sentence } from "./words.js";

export function showTab({ name, lines, lostFor }) {
  const [worst] = lines, level = lostFor ? "unknown" : urgentLevel(worst);
  const alike = lines.filter((line) => urgentLevel(line) === level).length;
  let title = `${worst.title} · ${worst.name}${alike > 1 ? ` +${alike - 1}` : ""}`;
  if (lostFor) title = worst.title;
  else if (level === "ok" && lines.length > 1) title = "All lines normal";
  else if (level !== worst.level) {
    const alarm = grouped(worst.alarms).find((each) => alarmLevel(each) === level);
    title = `${alarmName(alarm)} · ${title}`;
  }
  document.title = `${title} · ${name} · SpectraWatch`;
  const link = byId("tab-icon");
  if (link.dataset.level !== level) {
    link.dataset.level = level;
    link.href = iconAddress(level);
  }
}

export function showHeader(snapshot, lostFor) {
  const news = (title, text) => [icon("alarm"), html("p", {}, html("b", {}, title), " ", sentence(text))];
  const problems = snapshot?.problems ?? [];
  const told = problems.slice(0, 3).map((problem) => `${capital(problem)}.`);
  if (problems.length > 3) told.push(`And ${problems.length - 3} more.`);
  let banner = [];
  if (lostFor) banner = news("Connection to the monitor lost.", "Alarms are as last seen. This page keeps trying.");
  else if (told.length) banner = news(snapshot.connected ? "Monitor not ready." : "Broker lost.", told.join(" "));
  fill(byId("banner"), banner);
  fill(byId("daemon"), snapshot?.name);
  if (lostFor) fill(byId("clock"), `No answer for ${duration(lostFor)}`);
  else if (snapshot) fill(byId("clock"), clock(snapshot.time));
}

export function showTotals({ lines }, wayBack) {
  const totals = Object.entries(LEVELS).map(([level, { words }]) => {
    const count = lines.filter((line) => urgentLevel(line) === level).length;
    return count > 0 && html("span", { class: `total ${level}`, "data-key": level }, icon(level), `${count} ${words}`);
  });
  const all = lines.length === 1 ? "1 line" : `${lines.length} lines`;
  fill(
    byId("totals"),
    wayBack ? html("a", { href: "#", class: "button" }, lines.length > 1 ? `‹ All ${all}` : "‹ Overview") : html("h1", {}, all),
    (!wayBack || lines.length > 1) && totals,
  );
}
