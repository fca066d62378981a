// Short reports of what an action did.
import type { JSX } from "preact";
import { messageOf } from "../lib/api";
import { Atom, useAtom } from "../lib/atom";
import { refresh } from "../lib/live";
import { Icon } from "./icon";

const shown = new Atom<{ text: string; failed: boolean } | undefined>(undefined);

export function toast(text: string, failed = false): void {
  const mine = { text, failed };
  shown.set(mine);
  if (!failed) setTimeout(() => shown.value === mine && shown.set(undefined), 5000);
}

/** For an action that needs no form. A failure stays on the page until it is dismissed. */
export function act(work: Promise<unknown>, done?: string): void {
  work.then(() => done && toast(done)).then(refresh, (error: unknown) => toast(messageOf(error), true));
}

export function Toasts(): JSX.Element {
  const now = useAtom(shown);
  return (
    <div class="toasts" role="status">
      {now && (
        <div class={now.failed ? "toast failed" : "toast"}>
          <Icon name={now.failed ? "trouble" : "good"} />
          <span>{now.text}</span>
          <button class="quiet" aria-label="Dismiss" onClick={() => shown.set(undefined)}>
            <Icon name="close" />
          </button>
        </div>
      )}
    </div>
  );
}
