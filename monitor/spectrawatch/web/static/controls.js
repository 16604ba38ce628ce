// Logging in, and the operator's commands.

import { endSession, hasSession, redraw, refresh, sendCommand, startSession } from "./api.js";
import { field, openForm, openNotice, select, toast } from "./dialog.js";
import { actions, button, byId, fill, html } from "./dom.js";
import { name, own } from "./words.js";

const code = (text) => html("code", {}, text);
const OBSTACLES = {
  no_users: () => [
    "This page is read-only. To give commands here, run ", code("spectrawatch password"), ", put a name and its hash under ",
    code("http.users"), " in the monitor's configuration, and run ", code("spectrawatch reload"), ".",
  ],
  not_private: () => [
    "This page is read-only here, since a password would cross the network in the clear. To log in, open it on the monitor's ",
    "own machine, through an SSH tunnel, or through an HTTPS proxy that runs there or is listed in ", code("http.trusted_proxies"), ".",
  ],
};
const TIMES = [["15 minutes", 900], ["1 hour", 3600], ["4 hours", 14400], ["8 hours", 28800], ["1 day", 86400], ["1 week", 604800]];

let user = null, obstacle = "no_users", shown = null;

export function showAccount(access) {
  // Only the browser knows whether its own way to a proxy is encrypted.
  obstacle = access.obstacle ?? (isSecureContext ? null : "not_private");
  user = obstacle || !hasSession() ? null : access.user;
  const account = user ? [own(user), button("Log out", "log-out")] : button("Log in", "log-in");
  fill(byId("account"), obstacle ? button("Read-only", "explain") : account);
}

const commandButton = (label, command, about, attributes) => button(label, "command", { command, ...about }, attributes);

export function alarmButtons({ kinds, state, since }) {
  if (obstacle) return [];
  if (state === "suppressed") return [commandButton("Resume", "resume", { kind: kinds.length === 1 ? kinds[0] : null })];
  if (state === "shelved") return [commandButton("Unshelve", "unshelve", { kind: kinds[0] })];
  const about = { kind: kinds[0], since };
  return [
    state !== "acknowledged" && commandButton("Acknowledge", "acknowledge", about, { class: "main" }),
    commandButton("Shelve…", "shelve", about),
  ];
}

export function showControls(line) {
  shown = line;
  if (obstacle) return fill(byId("controls"), html("p", { class: "note" }, OBSTACLES[obstacle]()));
  const suppressed = line.alarms.filter(({ state }) => state === "suppressed").length;
  fill(
    byId("controls"),
    commandButton("Set lot…", "set_lot", { lot: line.lot ?? "" }),
    line.lot && commandButton("End lot…", "end_lot", { lot: line.lot }),
    line.model?.classes.length > 1 && commandButton("Set product…", "set_product"),
    suppressed ? commandButton("Resume all alarms", "resume") : null,
    suppressed < 3 && commandButton("Suppress alarms…", "suppress"),
  );
}

const reason = () => field("Reason", { name: "why", maxlength: 1000 });

// For each command that needs more than a click: its title, its button, and its form's content.
const FORMS = {
  shelve: (line, kind) => [
    `Shelve the ${kind} alarm`, "Shelve",
    html("p", {}, "It calls nobody for this time, and then comes back by itself if it is still active."),
    select("For", "seconds", TIMES, 3600), reason(),
  ],
  suppress: () => [
    "Suppress all alarms", "Suppress",
    html("p", {}, "For a stop, a cleaning or a changeover. Afterwards the alarms start afresh."),
    select("For", "seconds", [...TIMES, ["until someone resumes them", ""]], 3600), reason(),
  ],
  set_product: (line) => [
    "Set the product", "Set product",
    select("The class that must accept the readings", "product", line.model.classes.map((each) => [each, each]), line.product),
  ],
  set_lot: (line) => [
    "Set the lot", "Set lot",
    html("p", {}, line.lot && ["This ends lot ", own(line.lot), ". "], "Readings that name no lot go to the new one."),
    field("New lot", { name: "lot", maxlength: 256 }),
  ],
  end_lot: (line) => ["End the lot", "End lot", html("p", {}, "This ends lot ", own(line.lot), " and publishes its conclusion.")],
};

function logIn(then = () => {}) {
  const fields = [
    field("Name", { name: "name", autocomplete: "username", autocapitalize: "none", maxlength: 256 }),
    field("Password", { name: "password", type: "password", autocomplete: "current-password", maxlength: 200 }),
  ];
  openForm("Log in", "Log in", fields, async (body) => {
    await startSession(body.name.trim(), body.password);
    user = body.name.trim();
    refresh();
    return then;
  });
}

// A command names the alarm or the lot that was on the screen at the click. The daemon refuses it if that has changed.
actions.command = ({ command, kind, since, lot }) => {
  const line = shown;
  async function send(entered) {
    const { seconds, ...fields } = entered;
    for (const key of ["why", "lot"]) fields[key] &&= fields[key].trim();
    const body = { command, kind, if_since: since, if_lot: lot, seconds: Number(seconds) || null, ...fields };
    try {
      toast((await sendCommand(line.name, body)).message);
    } catch (error) {
      if (error.status !== 401) throw error;
      return () => logIn(() => sendNow(entered));
    } finally {
      refresh();
    }
  }
  const sendNow = (entered) => send(entered).then((then) => then?.(), (error) => openNotice("Not done", error.message));
  function start() {
    if (!FORMS[command]) return sendNow({});
    const [title, verb, ...content] = FORMS[command](line, kind);
    openForm([title, html("small", {}, name(line.name))], verb, content, send);
  }
  if (user) start();
  else logIn(start);
};

actions["log-in"] = () => logIn();
actions["log-out"] = () => {
  endSession().then(refresh, refresh);
  redraw();
};
actions.explain = () => openNotice("Read-only", OBSTACLES[obstacle]());
