// The one form, which keeps what was typed when the server refuses it.
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../lib/api";
import { refresh } from "../lib/live";
import { openDialog } from "./dialog";
import { Fields } from "./fields";
import { type Content, Notice } from "./layout";
import { toast } from "./toast";

/** For work that takes a while. It is aborted when its form is closed. */
export interface Job {
  signal: AbortSignal;
  report: (progress: string) => void;
}

export interface FormSpec<V> {
  /** The words on its button. */
  action: string;
  initial: V;
  fields: (f: Fields<V>, values: V) => Content;
  /** May return what to tell the user. */
  submit: (values: V, job: Job) => Promise<string | void>;
  ready?: (values: V) => boolean;
  danger?: boolean;
}

export function Form<V>(props: FormSpec<V> & { onClose?: () => void }): JSX.Element {
  const [values, setValues] = useState(props.initial);
  const [{ busy, error, progress }, setState] = useState<{ busy?: boolean; error?: string; progress?: string }>({});
  const closing = useRef(new AbortController()).current;
  useEffect(() => () => closing.abort(), []);
  const ready = props.ready?.(values) ?? true;

  const submit = async () => {
    setState({ busy: true });
    try {
      const report = (text: string) => setState({ busy: true, progress: text });
      const done = await props.submit(values, { signal: closing.signal, report });
      if (done) toast(done);
      setState({});
      props.onClose?.();
    } catch (cause) {
      setState({ error: messageOf(cause) });
      if (closing.signal.aborted && cause !== closing.signal.reason) toast(messageOf(cause), true);
    }
    refresh();
  };
  const onSubmit = (event: Event) => {
    event.preventDefault();
    if (!busy && ready) void submit();
  };

  return (
    <form onSubmit={onSubmit}>
      <div class="fields">
        {props.fields(new Fields(values, (changes) => setValues((old) => ({ ...old, ...changes }))), values)}
      </div>
      <footer>
        {error && <Notice tone="bad">{error}</Notice>}
        {progress && (
          <span class="progress" role="status">
            <progress aria-label="Progress" /> {progress}
          </span>
        )}
        {props.onClose && (
          <button type="button" onClick={props.onClose}>
            {progress ? "Stop" : "Cancel"}
          </button>
        )}
        <button class={props.danger ? "danger solid" : "primary"} disabled={!ready} aria-disabled={busy}>
          {props.action}
        </button>
      </footer>
    </form>
  );
}

export function openForm<V>(spec: FormSpec<V> & { title: string; wide?: boolean }): void {
  openDialog(spec.title, (close) => <Form {...spec} onClose={close} />, spec.wide);
}

interface Confirmation {
  title: string;
  action: string;
  /** What will be lost. */
  text: Content;
  /** What must be typed first, where much is at stake. */
  name?: string;
  run: (job: Job) => Promise<string | void>;
}

export function confirm({ title, action, text, name = "", run }: Confirmation): void {
  openForm({
    title,
    action,
    danger: true,
    initial: { typed: "" },
    ready: ({ typed }) => typed.trim() === name,
    fields: (f) => [<p key="text">{text}</p>, name && f.text("typed", `Type ${name} to confirm`)],
    submit: (_, job) => run(job),
  });
}

/** For a form whose creation takes several calls: sending it again after a refusal skips those that succeeded. */
export function onceEach(): <T>(step: string, run: () => Promise<T>) => Promise<T> {
  const results = new Map<string, unknown>();
  return async <T,>(step: string, run: () => Promise<T>) => {
    if (!results.has(step)) results.set(step, await run());
    return results.get(step) as T;
  };
}
