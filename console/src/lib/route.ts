// Each view has a URL, as in /#/queues/orders?tab=settings.
import { Atom, useAtom } from "./atom";

export interface Route {
  parts: string[];
  params: URLSearchParams;
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function read(): Route {
  const [path = "", query] = location.hash.slice(1).split("?");
  return { parts: path.split("/").filter(Boolean).map(decode), params: new URLSearchParams(query) };
}

export const route = new Atom(read());
addEventListener("hashchange", () => route.set(read()));

export function href(parts: string[], params: Record<string, string> = {}): string {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return `#/${parts.map(encodeURIComponent).join("/")}${query && `?${query}`}`;
}

export function go(...parts: string[]): void {
  location.hash = href(parts);
  route.set(read());
}

/** Changes the URL with no new entry in the history. */
export function replace(url: string): void {
  history.replaceState(null, "", url);
  route.set(read());
}

export function setParams(changes: Record<string, string>): void {
  replace(href(route.value.parts, { ...Object.fromEntries(route.value.params), ...changes }));
}

export function useParam(name: string, otherwise = ""): [string, (value: string) => void] {
  const value = useAtom(route).params.get(name) ?? otherwise;
  return [value, (next) => setParams({ [name]: next === otherwise ? "" : next })];
}

/** A parameter that is always one of the keys of `choices`: the first, unless the URL names another. */
export function useChoice(name: string, choices: object): [string, (value: string) => void] {
  const first = Object.keys(choices)[0] ?? "";
  const [value, set] = useParam(name, first);
  return [Object.hasOwn(choices, value) ? value : first, set];
}
