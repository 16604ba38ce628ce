// Requests to the daemon. A login lasts as long as the tab.

const SESSION = `session ${location.pathname}`;
const COMMAND_SECONDS = 10;
// How far the daemon's clock is ahead of the browser's.
let clockOffsetMs = 0;

export const address = (path, query = {}) =>
  `${path}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value !== null && value !== undefined))}`;

export const lineAddress = (line, span) => address("", { line, span }).replace("?", "#");

// The device token lets nobody in. It keeps wrong passwords from other browsers from delaying this one.
export async function startSession(name, password) {
  const key = `device ${location.pathname} ${name}`;
  const { token, device } = await ask("login", {}, { body: { name, password, device: localStorage.getItem(key) ?? "" } });
  sessionStorage.setItem(SESSION, token);
  localStorage.setItem(key, device);
}

export const hasSession = () => sessionStorage.getItem(SESSION) !== null;

export function endSession() {
  const ended = ask("logout", {}, { body: {} });
  sessionStorage.removeItem(SESSION);
  return ended;
}

export async function askSnapshot(query, seconds) {
  const snapshot = await ask("live.json", query, { seconds });
  clockOffsetMs = 1000 * snapshot.time - Date.now();
  return snapshot;
}

// A command expires before the page stops waiting, so that a monitor that hung does not obey it later.
export function sendCommand(line, fields) {
  const expires = new Date(Date.now() + clockOffsetMs + 1000 * COMMAND_SECONDS);
  return ask("command", { line }, { body: { ...fields, expires }, seconds: COMMAND_SECONDS + 5 });
}

// Throws an error whose message is for the visitor, with the answer's `status` if there was one.
async function ask(path, query, { body, seconds = 15 } = {}) {
  const options = { headers: { "X-Session": sessionStorage.getItem(SESSION) ?? "" } };
  if (body) {
    options.headers["Content-Type"] = "application/json";
    Object.assign(options, { method: "POST", body: JSON.stringify(body) });
  }
  let answer, text;
  try {
    answer = await fetch(address(path, query), { ...options, signal: AbortSignal.timeout(1000 * seconds) });
    if (answer.ok) return await answer.json();
    text = answer.headers.get("Content-Type")?.startsWith("text/plain") && (await answer.text());
  } catch {
    // Nothing came, or a proxy answered for the daemon.
  }
  throw Object.assign(new Error(text || "The monitor does not answer."), { status: answer?.status });
}

// Something of the history that is shown while it changes. It is read again only as often as that is cheap.
export class Followed {
  data = null;
  problem = null;
  #subject = null;
  #version = null;
  #askedAt = 0;
  #costMs = 0;
  #asking = false;

  constructor(path, arrived) {
    this.path = path;
    this.arrived = arrived;
  }

  // Another `subject` is read at once; another `version` of the same one after `pause` seconds.
  follow(subject, version, pause, query) {
    const waited = performance.now() - this.#askedAt;
    if (subject !== this.#subject) this.data = this.problem = null;
    else if (this.#asking || waited < Math.max(1000 * pause, Math.min(10 * this.#costMs, 10_000))) return;
    else if (version === this.#version && !this.problem) return;
    this.#subject = subject;
    this.#version = version;
    this.#read(query);
  }

  async #read(query) {
    const began = (this.#askedAt = performance.now());
    this.#asking = true;
    const news = await ask(this.path, query).then(
      (data) => ({ data, problem: null }),
      (error) => ({ problem: error.message }),
    );
    if (began !== this.#askedAt) return;
    Object.assign(this, news);
    this.#asking = false;
    this.#costMs = performance.now() - began;
    this.arrived();
  }
}

// Parts of the page ask for a new drawing, or a new snapshot, through these events.
export const redraw = () => dispatchEvent(new Event("redraw"));
export const refresh = () => dispatchEvent(new Event("refresh"));
