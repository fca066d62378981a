// A value that components can watch.
import { useEffect, useState } from "preact/hooks";

export class Atom<T> {
  private readonly watchers = new Set<() => void>();
  constructor(public value: T) {}

  set(value: T): void {
    if (value === this.value) return;
    this.value = value;
    for (const watcher of [...this.watchers]) watcher();
  }

  /** Returns the function that stops watching. */
  watch(watcher: () => void): () => void {
    this.watchers.add(watcher);
    return () => this.watchers.delete(watcher);
  }
}

export function useAtom<T>(atom: Atom<T>): T {
  const shown = atom.value;
  const [, redraw] = useState({});
  useEffect(() => {
    if (atom.value !== shown) redraw({});
    return atom.watch(() => redraw({}));
  }, [atom]);
  return shown;
}
