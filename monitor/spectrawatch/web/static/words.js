// Times, numbers and users' text as they stand on the screen. Every time is in the browser's zone.

import { html } from "./dom.js";

const format = (options) => new Intl.DateTimeFormat("en-GB", { hourCycle: "h23", ...options }).format;
const MINUTES = { hour: "2-digit", minute: "2-digit" }, SECONDS = { ...MINUTES, second: "2-digit" };
const zoned = format({ ...SECONDS, timeZoneName: "short" }), years = format({ dateStyle: "medium" });
export const minutes = format(MINUTES), seconds = format(SECONDS), days = format({ day: "numeric", month: "short" });

// A time is seconds since the epoch, or ISO 8601 text.
export const dateOf = (time) => new Date(typeof time === "number" ? 1000 * time : time);

export const clock = (time) => zoned(dateOf(time));

export function moment(time, ofDay = seconds) {
  const date = dateOf(time), now = new Date();
  if (date.toDateString() === now.toDateString()) return ofDay(date);
  return `${(date.getFullYear() === now.getFullYear() ? days : years)(date)} ${ofDay(date)}`;
}

export function duration(time) {
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => time >= 2 * size) ?? [1, "s"];
  return `${Math.floor(Math.max(time, 0) / size)}\u00a0${unit}`;
}

export function number(value, digits) {
  const plain = value === 0 || (Math.abs(value) < 1e6 && Math.abs(value) >= 1e-4);
  return plain ? String(Number(value.toPrecision(digits))) : value.toExponential(1);
}

// Near the limit, a rounded ratio would contradict its verdict.
export const ratio = (value) => (value > 1 && value < 1.01 ? "1.01" : value < 1000 ? value.toFixed(2) : number(value, 3));

export const whole = (count) => count.toLocaleString("en");

export const counted = (count, thing) => `${whole(count)} ${thing}${count === 1 ? "" : "s"}`;

export const percent = (share) => `${number(100 * share, 3)}%`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const VERDICTS = { accept: "Accepted", reject: "Rejected", invalid: "Invalid" };

const RIGHT_TO_LEFT = "\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc";
const RIGHT_TO_LEFT_WORDS = new RegExp(`([${RIGHT_TO_LEFT}](?:[${RIGHT_TO_LEFT}\\s\\u200c\\u200d]*[${RIGHT_TO_LEFT}])?)`);
const DIRECTION_CONTROLS = /[\u200f\u202a-\u202e\u2066-\u2069]/g;

const isolate = (text, pattern, attributes) =>
  text.replace(DIRECTION_CONTROLS, "").split(pattern).map((part, n) => (n % 2 ? html("bdi", attributes, part) : part));

// A user's own text, such as a lot or a reason. It runs in its own direction, and its numbers keep their order.
export const own = (text) =>
  html("bdi", {}, RIGHT_TO_LEFT_WORDS.test(text) ? isolate(text, /(\w+(?:[-./:]\w+)+)/, { dir: "ltr" }) : isolate(text, /$^/));

// A line's name, which breaks between its words.
export const name = (text) => html("bdi", {}, text.split(/(?<=[_.-])/).map((word, n) => [n > 0 && html("wbr", {}), word]));

// A sentence of the daemon's. It has times in UTC, and may quote a user's text.
export function sentence(text) {
  const local = text.replace(/(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) UTC/g, (all, day, time) =>
    Number.isNaN(Date.parse(`${day}T${time}Z`)) ? all : moment(`${day}T${time}Z`),
  );
  return isolate(local, RIGHT_TO_LEFT_WORDS, {});
}
