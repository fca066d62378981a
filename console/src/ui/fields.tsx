// The controls of forms, each bound to one member of a form's values.
import { cloneElement, type JSX } from "preact";
import { useId } from "preact/hooks";
import { messageOf } from "../lib/api";
import { ONLY_ON_CHANGE, useLive } from "../lib/live";
import { Icon } from "./icon";
import type { Content } from "./layout";

type KeyOf<V, T> = { [K in keyof V]: V[K] extends T ? K : never }[keyof V];
export type Choices = (string | [value: string, label: string])[];

interface Options {
  hint?: Content;
  required?: boolean;
  disabled?: boolean;
  placeholder?: string;
  /** Takes half a row. */
  half?: boolean;
}

const valueOf = (event: Event) => (event.currentTarget as HTMLInputElement).value;

function Field({ label, hint, half, children }: Options & { label: string; children: JSX.Element }): JSX.Element {
  const id = useId();
  return (
    <div class={half ? "field half" : "field"}>
      <label for={id}>{label}</label>
      {cloneElement(children, { id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

function options(choices: Choices, current: string): JSX.Element[] {
  const pairs = choices.map((choice) => (typeof choice === "string" ? [choice, choice] : choice));
  if (!pairs.some(([value]) => value === current)) pairs.unshift([current, current || "Choose…"]);
  return pairs.map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));
}

interface PickerProps {
  load: () => Promise<Choices>;
  topic: string;
  value: string;
  onInput: (event: Event) => void;
}

const MENU_MAX = 200;

/** A menu of what exists. If that is too much, or may not be listed, the name is typed. */
function Picker({ load, topic, ...control }: PickerProps): JSX.Element {
  const { data = [], error } = useLive(() => load(), [topic], ONLY_ON_CHANGE);
  const listId = useId();
  if (!error && data.length <= MENU_MAX) return <select {...control}>{options(data, control.value)}</select>;
  const near = data.filter((choice) => String(choice).includes(control.value)).slice(0, MENU_MAX);
  return (
    <>
      <input {...control} list={listId} autocomplete="off" />
      <datalist id={listId}>{options(near, control.value)}</datalist>
    </>
  );
}

function checkJson(area: HTMLTextAreaElement | null): void {
  try {
    if (area?.value.trim()) JSON.parse(area.value);
    area?.setCustomValidity("");
  } catch (error) {
    area?.setCustomValidity(`This is not JSON: ${messageOf(error)}`);
  }
}

export class Fields<V> {
  constructor(
    readonly values: V,
    readonly change: (changes: Partial<V>) => void,
  ) {}

  /** The same fields, whose every change brings further changes with it. */
  also(further: (changed: V) => Partial<V>): Fields<V> {
    return new Fields(this.values, (changes) =>
      this.change({ ...changes, ...further({ ...this.values, ...changes }) }),
    );
  }

  private set(name: keyof V, value: unknown): void {
    this.change({ [name]: value } as Partial<V>);
  }

  private bind(name: keyof V, { required, disabled }: Options) {
    const onInput = (event: Event) => this.set(name, valueOf(event));
    return { value: String(this.values[name]), onInput, required, disabled };
  }

  private field(name: keyof V, label: string, o: Options, control: JSX.Element): JSX.Element {
    return (
      <Field key={name} label={label} hint={o.hint} half={o.half}>
        {control}
      </Field>
    );
  }

  text(name: KeyOf<V, string>, label: string, o: Options & { secret?: boolean } = {}): JSX.Element {
    const plain = {
      placeholder: o.placeholder,
      spellcheck: false,
      autocomplete: "off",
      autocapitalize: "off",
    } as const;
    const bound = { ...this.bind(name, o), ...plain };
    return this.field(name, label, o, o.secret ? <input type="password" {...bound} /> : <input {...bound} />);
  }

  number(
    name: KeyOf<V, string>,
    label: string,
    o: Options & { min?: number; max?: number; real?: boolean },
  ): JSX.Element {
    const limits = { min: o.min, max: o.max, step: o.real ? "any" : 1, placeholder: o.placeholder };
    return this.field(name, label, { half: true, ...o }, <input type="number" {...this.bind(name, o)} {...limits} />);
  }

  code(name: KeyOf<V, string>, label: string, o: Options & { rows?: number; json?: boolean } = {}): JSX.Element {
    const area = (
      <textarea
        {...this.bind(name, o)}
        rows={o.rows ?? 6}
        placeholder={o.placeholder}
        spellcheck={false}
        ref={(element) => void (o.json && checkJson(element))}
      />
    );
    return this.field(name, label, o, area);
  }

  select(name: KeyOf<V, string>, label: string, choices: Choices, o: Options = {}): JSX.Element {
    const bound = this.bind(name, o);
    return this.field(name, label, o, <select {...bound}>{options(choices, bound.value)}</select>);
  }

  /** A choice among what the server has. It is loaded again when `topic` changes. */
  pick(
    name: KeyOf<V, string>,
    label: string,
    load: () => Promise<Choices>,
    o: Options & { topic?: string } = {},
  ): JSX.Element {
    return this.field(name, label, o, <Picker load={load} topic={o.topic ?? ""} {...this.bind(name, o)} />);
  }

  file(name: KeyOf<V, File | undefined>, label: string, o: Options & { accept: string }): JSX.Element {
    const onChange = (event: Event) => this.set(name, (event.currentTarget as HTMLInputElement).files?.[0]);
    return this.field(
      name,
      label,
      o,
      <input type="file" accept={o.accept} required={o.required} onChange={onChange} />,
    );
  }

  check(name: KeyOf<V, boolean>, label: string, hint?: Content): JSX.Element {
    return (
      <div class="field check" key={name}>
        <label>
          <input
            type="checkbox"
            checked={!!this.values[name]}
            onChange={(e) => this.set(name, e.currentTarget.checked)}
          />
          {label}
        </label>
        {hint && <small>{hint}</small>}
      </div>
    );
  }

  /** A list of like things, such as tags. `row` lays out the fields of one. */
  rows<R>(name: KeyOf<V, R[]>, noun: string, blank: R, row: (f: Fields<R>) => Content): JSX.Element {
    const rows = this.values[name] as R[];
    return (
      <div class="rows" key={name}>
        {rows.map((values, i) => (
          <div class="row" role="group" aria-label={`${noun} ${i + 1}`} key={i}>
            {row(new Fields(values, (changes) => this.set(name, rows.with(i, { ...values, ...changes }))))}
            <button
              type="button"
              class="quiet"
              aria-label={`Remove ${noun} ${i + 1}`}
              onClick={() => this.set(name, rows.toSpliced(i, 1))}
            >
              <Icon name="close" />
            </button>
          </div>
        ))}
        <button type="button" class="small" onClick={() => this.set(name, [...rows, blank])}>
          Add {noun}
        </button>
      </div>
    );
  }

  pairs(name: KeyOf<V, Pair[]>, noun: string): JSX.Element {
    return this.rows<Pair>(name, noun, { key: "", value: "" }, (f) => [
      f.text("key", "Key", { required: true }),
      f.text("value", "Value"),
    ]);
  }
}

export interface Pair {
  key: string;
  value: string;
}

export const toPairs = (map: Record<string, string> = {}): Pair[] =>
  Object.entries(map).map(([key, value]) => ({ key, value }));

/** Refuses a repeated name, of which a map would silently keep only the last. */
export function toMap<T>(entries: [string, T][]): Record<string, T> {
  const repeated = entries.find(([key], i) => entries.findIndex(([other]) => other === key) < i);
  if (repeated) throw new Error(`“${repeated[0]}” is there twice.`);
  return Object.fromEntries(entries);
}

export const fromPairs = (pairs: Pair[]): Record<string, string> => toMap(pairs.map((p) => [p.key, p.value]));
/** An empty field is a member left out. */
export const numberIn = (text: string): number | undefined => (text === "" ? undefined : Number(text));
export const Section = ({ title }: { title: string }): JSX.Element => <h3 class="section">{title}</h3>;
