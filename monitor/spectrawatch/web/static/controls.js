// Logging in, and the operator's commands.

import { ask, keepSession, refresh } from "./api.js";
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

let user = null, obstacle = "no_users", line = null;

export function showAccount(access) {
  // Only the browser knows whether its own way to a proxy is encrypted.
  obstacle = access.obstacle ?? (isSecureContext ? null : "not_private");
  user = obstacle ? null : access.user;
  const account = user ? [own(user), button("Log out", "log-out")] : button("Log in", "log-in");
  fill(byId("account"), obstacle ? button("Read-only", "explain") : account);
}

const commandButton = (label, command, kind, attributes) => button(label, "command", { command, kind: kind ?? "" }, attributes);

export function alarmButtons({ kinds, state }) {
  if (obstacle) return [];
  if (state === "suppressed") return [commandButton("Resume", "resume", kinds.length === 1 ? kinds[0] : null)];
  if (state === "shelved") return [commandButton("Unshelve", "unshelve", kinds[0])];
  return [
    state !== "acknowledged" && commandButton("Acknowledge", "acknowledge", kinds[0], { class: "main" }),
    commandButton("Shelve…", "shelve", kinds[0]),
  ];
}

export function showControls(shown) {
  line = shown;
  if (obstacle) return fill(byId("controls"), html("p", { class: "note" }, OBSTACLES[obstacle]()));
  const suppressed = line.alarms.filter(({ state }) => state === "suppressed").length;
  fill(
    byId("controls"),
    commandButton("Set lot…", "set_lot"),
    line.lot && commandButton("End lot…", "end_lot"),
    line.model?.classes.length > 1 && commandButton("Set product…", "set_product"),
    suppressed ? commandButton("Resume all alarms", "resume") : null,
    suppressed < 3 && commandButton("Suppress alarms…", "suppress"),
  );
}

const reason = () => field("Reason", { name: "why", maxlength: 1000 });

// For each command that needs more than a click: its title, its button, and its form's content.
const FORMS = {
  shelve: (kind) => [
    `Shelve the ${kind} alarm`, "Shelve",
    html("p", {}, "It calls nobody for this time, and then comes back by itself if it is still active."),
    select("For", "seconds", TIMES, 3600), reason(),
  ],
  suppress: () => [
    "Suppress all alarms", "Suppress",
    html("p", {}, "For a stop, a cleaning or a changeover. Afterwards the alarms start afresh."),
    select("For", "seconds", [...TIMES, ["until someone resumes them", ""]], 3600), reason(),
  ],
  set_product: () => [
    "Set the product", "Set product",
    select("The class that must accept the readings", "product", line.model.classes.map((each) => [each, each]), line.product),
  ],
  set_lot: () => [
    "Set the lot", "Set lot",
    html("p", {}, line.lot && ["This ends lot ", own(line.lot), ". "], "Readings that name no lot go to the new one."),
    field("New lot", { name: "lot", maxlength: 256 }),
  ],
  end_lot: () => ["End the lot", "End lot", html("p", {}, "This ends lot ", own(line.lot), " and publishes its conclusion.")],
};

function logIn(then = () => {}) {
  const fields = [
    field("Name", { name: "name", autocomplete: "username", autocapitalize: "none", maxlength: 256 }),
    field("Password", { name: "password", type: "password", autocomplete: "current-password", maxlength: 200 }),
  ];
  openForm("Log in", "Log in", fields, async (body) => {
    keepSession((await ask("login", {}, { body })).token);
    user = body.name.trim();
    refresh();
    return then;
  });
}

actions.command = ({ command, kind }) => {
  const target = line.name;
  async function send({ seconds, ...fields }) {
    for (const key of ["why", "lot"]) fields[key] &&= fields[key].trim();
    const body = { command, kind: kind || null, seconds: Number(seconds) || null, ...fields };
    try {
      toast((await ask("command", { line: target }, { body })).message);
    } catch (error) {
      if (error.status !== 401) throw error;
      return () => logIn(start);
    } finally {
      refresh();
    }
  }
  function start() {
    if (!FORMS[command]) return send({}).then((then) => then?.(), (error) => openNotice("Not done", error.message));
    const [title, verb, ...content] = FORMS[command](kind);
    openForm([title, html("small", {}, name(target))], verb, content, send);
  }
  if (user) start();
  else logIn(start);
};

actions["log-in"] = () => logIn();
actions["log-out"] = () => {
  const ended = ask("logout", {}, { body: {} });
  keepSession("");
  ended.then(refresh, refresh);
};
actions.explain = () => openNotice("Read-only", OBSTACLES[obstacle]());
