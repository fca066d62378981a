// Loading and refreshing. Everything that a page shows comes through useLive.
import { useEffect, useRef, useState } from "preact/hooks";
import { forgetDenials } from "./api";
import { Atom } from "./atom";

export const paused = new Atom(false);
const changes = new Atom(0);

/** After a change: whatever is on the page loads again, even while refreshing is paused. */
export function refresh(): void {
  forgetDenials();
  changes.set(changes.value + 1);
}

export interface Live<T> {
  /** The latest that could be loaded. */
  data?: T;
  /** Of the latest try. */
  error?: unknown;
}

export const ONLY_ON_CHANGE = Infinity;
export const SLOWLY = 10_000;

/** Loads now, whenever `key` changes, after each change, and every `everyMs` while the page is watched. */
export function useLive<T>(load: (before?: T) => Promise<T>, key: unknown[], everyMs = 2000): Live<T> {
  const id = JSON.stringify(key);
  const [state, setState] = useState<Live<T> & { id?: string }>({});

  const latest = useRef(load);
  latest.current = load;

  useEffect(() => {
    let timer: number | undefined;
    let turn = 0;
    let data: T | undefined;
    const wait = (ms: number) => {
      if (ms < Infinity) timer = setTimeout(() => (paused.value || document.hidden ? wait(500) : void run()), ms);
    };
    const run = async () => {
      const [mine, began] = [++turn, performance.now()];
      clearTimeout(timer);
      const result: Live<T> = await latest.current(data).then(
        (loaded) => ({ data: loaded }),
        (error: unknown) => ({ data, error }),
      );
      if (mine !== turn) return;
      data = result.data;
      setState({ id, ...result });
      // What is slow to load is asked for less often, so that a large server spends little on its console.
      wait(Math.max(everyMs, Math.min(8 * (performance.now() - began), SLOWLY)));
    };
    void run();
    const stopWatching = changes.watch(() => void run());
    return () => {
      turn++;
      clearTimeout(timer);
      stopWatching();
    };
  }, [id, everyMs]);

  return state.id === id ? state : {};
}
