// Numbers, times and bytes, as people read them.
import { now } from "./clock";

const WHOLE = new Intl.NumberFormat("en");
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export const count = (n: number): string => WHOLE.format(Math.round(n));
export const short = (n: number): string => SHORT.format(n);
export const dollars = (n: number): string => DOLLARS.format(n);
export const date = (ms: number): string => DATE.format(ms);
export const time = (ms: number): string => TIME.format(ms);
export const plural = (n: number, noun: string): string => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export function rate(perSecond: number, of = ""): string {
  const [n, unit] = perSecond && perSecond < 1 ? [Math.round(perSecond * 60), "min"] : [perSecond, "s"];
  return `${short(n)}${of && ` ${of}`}/${unit}`;
}

export function duration(ms: number): string {
  const s = Math.max(ms, 0) / 1000;
  if (s < 60) return `${Math.floor(s)} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min`;
  return s < 2 * 86400 ? `${short(s / 3600)} h` : `${short(s / 86400)} days`;
}

export const ago = (ms: number): string => `${duration(now() - ms)} ago`;

/** A setting: exact, and also in larger units where that helps. */
export function seconds(value: string | number = 0): string {
  const n = Number(value);
  return n < 120 ? `${n} s` : `${count(n)} s (${duration(n * 1000)})`;
}

export function bytes(n: number): string {
  if (n < 1024) return `${n} B`;
  return n < 1024 ** 2 ? `${short(n / 1024)} KiB` : `${short(n / 1024 ** 2)} MiB`;
}

export function toBase64(data: string | Uint8Array): string {
  const all = typeof data === "string" ? new TextEncoder().encode(data) : data;
  let binary = "";
  for (let at = 0; at < all.length; at += 8192) binary += String.fromCharCode(...all.subarray(at, at + 8192));
  return btoa(binary);
}

export const bytesOfBase64 = (text: string): Uint8Array<ArrayBuffer> =>
  Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
export const fromBase64 = (text = ""): string => new TextDecoder().decode(bytesOfBase64(text));

export function parseJson<T>(text: string | undefined): T | undefined {
  try {
    return JSON.parse(text ?? "") as T;
  } catch {
    return undefined;
  }
}

/** The tokens of valid JSON, spelt as they were written: parsing would round long numbers. */
export const jsonTokens = (text: string): string[] =>
  text.match(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g) ?? [];

export function pretty(text = ""): string {
  const value = parseJson(text);
  return value === undefined ? text : JSON.stringify(value, null, 2);
}
