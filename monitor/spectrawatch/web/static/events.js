// Lists of events.

import { lineAddress } from "./api.js";
import { html } from "./dom.js";
import { moment, name, own, sentence } from "./words.js";

export const nothing = (text) => html("li", { class: "note", "data-key": "nothing" }, text);

// `withLines` names each row's lines, for a list of the whole plant.
export function eventRow({ id, time, lines, title, message, serious, lot, by, why }, withLines) {
  const link = html("a", { href: lineAddress(lines[0]) }, name(lines[0]));
  const facts = [
    by && !message.includes(`by ${by}`) && html("span", {}, "By ", own(by)),
    why && html("span", {}, "Reason: ", own(why)),
    lot && !message.includes(lot) && html("span", { class: "lot" }, "Lot ", own(lot)),
  ].filter(Boolean);
  return html(
    "li",
    { "data-key": id, class: serious ? "serious" : null },
    html("time", {}, moment(time)),
    html(
      "div",
      {},
      html("b", {}, title),
      withLines && [" · ", lines.length > 1 ? `${lines.length} lines` : link],
      html("p", { class: "message" }, sentence(message)),
      facts.length > 0 && html("p", { class: "facts" }, facts),
    ),
  );
}
