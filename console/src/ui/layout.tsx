// The pieces that pages are laid out with.
import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { ApiError, messageOf, outage } from "../lib/api";
import type { Live } from "../lib/live";
import { href, route, useParam } from "../lib/route";
import { Icon } from "./icon";

export type Content = ComponentChildren;
export type Tone = "good" | "warn" | "bad" | "plain";

interface Headed {
  title: string;
  actions?: Content;
  children?: Content;
}

export function Page(props: Headed & { parent?: [label: string, link: string]; badges?: Content }): JSX.Element {
  useEffect(() => void (document.title = `${props.title} · Sluice`), [props.title]);
  return (
    <>
      <header class="page-head">
        <div class="page-title">
          {props.parent && (
            <a class="crumb" href={props.parent[1]}>
              {props.parent[0]}
            </a>
          )}
          <h1>{props.title}</h1>
          {props.badges}
        </div>
        <div class="actions">{props.actions}</div>
      </header>
      {props.children}
    </>
  );
}

export const Panel = ({ title, note, actions, children }: Headed & { note?: Content }): JSX.Element => (
  <section class="panel" aria-label={title}>
    <header>
      <div>
        <h2>{title}</h2>
        {note && <p class="muted">{note}</p>}
      </div>
      <div class="actions">{actions}</div>
    </header>
    {children}
  </section>
);

export const Badge = ({ tone = "plain", children }: { tone?: Tone; children: Content }): JSX.Element => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const Notice = ({ tone = "plain", children }: { tone?: Tone; children: Content }): JSX.Element => (
  <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
    {tone !== "plain" && <Icon name={tone === "good" ? "good" : "trouble"} />}
    <div>{children}</div>
  </div>
);

export const Empty = ({ title, children }: { title: string; children?: Content }): JSX.Element => (
  <div class={children ? "empty" : "empty bare"}>
    <strong>{title}</strong>
    {children}
  </div>
);

/** Shows what has loaded, or why nothing has. While the server is out of reach, the last data stays. */
export function Loaded<T>({ live, children }: { live: Live<T>; children: (data: T) => Content }): JSX.Element {
  const { data, error } = live;
  const refused = error instanceof ApiError && error.status >= 400 && error.status < 500;
  const explained = outage.value && data !== undefined;
  return (
    <>
      {error !== undefined && !explained && <Notice tone="bad">{messageOf(error)}</Notice>}
      {data !== undefined && !refused && children(data)}
      {data === undefined && error === undefined && <p class="loading">Loading…</p>}
    </>
  );
}

/** Rows with no value are left out. */
export const Facts = ({ rows }: { rows: Record<string, Content> }): JSX.Element => (
  <dl class="facts">
    {Object.entries(rows).map(
      ([label, value]) =>
        (value || value === 0) && (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

interface StatProps {
  label: string;
  value: string;
  link?: string;
  /** The colour of a state, or "bad". */
  mark?: string;
}

export function Stat({ label, value, link, mark = "" }: StatProps): JSX.Element {
  const Tag = link ? "a" : "div";
  return (
    <Tag class={`stat ${mark}`} href={link}>
      <span>{label}</span>
      <strong>{value}</strong>
    </Tag>
  );
}

export const slug = (label: string): string => label.toLowerCase().replaceAll(" ", "-");

/** Links that each show one view. Views with no content are left out. */
export function Tabs({ views }: { views: Record<string, Content> }): JSX.Element {
  const labels = Object.keys(views).filter((label) => views[label]);
  const [tab] = useParam("tab");
  const current = labels.find((label) => slug(label) === tab) ?? labels[0] ?? "";
  return (
    <>
      <nav class="tabs" aria-label="Views">
        {labels.map((label) => (
          <a
            key={label}
            href={href(route.value.parts, { tab: slug(label) })}
            aria-current={label === current && "page"}
          >
            {label}
          </a>
        ))}
      </nav>
      <div class="stack" key={current}>
        {views[current]}
      </div>
    </>
  );
}

interface SwitchProps {
  label: string;
  value: string;
  choices: [value: string, label: Content][];
  onChange: (value: string) => void;
}

export const Switch = ({ label, value, choices, onChange }: SwitchProps): JSX.Element => (
  <div class="switch" role="group" aria-label={label}>
    {choices.map(([choice, text]) => (
      <button key={choice} type="button" aria-pressed={choice === value} onClick={() => onChange(choice)}>
        {text}
      </button>
    ))}
  </div>
);

export const Link = ({ to, name }: { to: string; name: string }): JSX.Element => <a href={href([to, name])}>{name}</a>;

/** What cannot be undone sits apart from the rest. */
export const DangerZone = ({ children }: { children: Content }): JSX.Element => (
  <Panel title="Danger zone" note="These cannot be undone." actions={children} />
);
