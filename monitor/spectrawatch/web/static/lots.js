// A lot's conclusion and its record.

import { address } from "./api.js";

const CONCLUSIONS = {
  conforms: ["ok", "conforms"],
  incomplete: ["caution", "incomplete"],
  does_not_conform: ["alarm", "does not conform"],
};

// Its level and words. A running lot can still fail, so it is not shown as conforming.
export function conclusionOf({ conclusion, running }) {
  const [level, words] = CONCLUSIONS[conclusion];
  if (!running) return [level, words];
  return level === "ok" ? ["running", "running"] : [level, `running, ${words}`];
}

export const recordAddress = (line, lot) => address("history/record.html", { line, lot });
