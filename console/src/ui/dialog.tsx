// The one dialog. The browser's own keeps the focus inside, closes on Escape and gives the focus back.
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Atom, useAtom } from "../lib/atom";
import { Icon } from "./icon";
import type { Content } from "./layout";

interface Props {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children: Content;
}

export function Dialog({ title, wide, onClose, children }: Props): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("form :is(input, select, textarea):enabled")?.focus();
    return () => dialog?.close();
  }, []);
  return (
    <dialog ref={element} class={wide ? "wide" : ""} aria-label={title} onClose={onClose}>
      <header>
        <h2>{title}</h2>
        <button class="quiet" aria-label="Close" onClick={onClose}>
          <Icon name="close" />
        </button>
      </header>
      {children}
    </dialog>
  );
}

interface Opened {
  id: number;
  title: string;
  wide: boolean;
  content: (close: () => void) => Content;
}

const opened = new Atom<Opened[]>([]);
let lastId = 0;

export function openDialog(title: string, content: Opened["content"], wide = false): void {
  opened.set([...opened.value, { id: ++lastId, title, wide, content }]);
}

export const closeDialogs = (): void => opened.set([]);
addEventListener("popstate", closeDialogs);

export function Dialogs(): JSX.Element {
  return (
    <>
      {useAtom(opened).map(({ id, title, wide, content }) => {
        const close = () => opened.set(opened.value.filter((other) => other.id !== id));
        return (
          <Dialog key={id} title={title} wide={wide} onClose={close}>
            {content(close)}
          </Dialog>
        );
      })}
    </>
  );
}
