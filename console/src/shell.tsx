// The frame around every page, and which page a URL shows.
import type { JSX } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { AccessPage, PrincipalPage } from "./access/pages";
import { AlarmPage, AlarmsPage } from "./alarms/pages";
import { ClusterBanner } from "./cluster/banner";
import { ClusterPage } from "./cluster/page";
import { CostPage } from "./cost/page";
import { FunctionPage, FunctionsPage } from "./functions/pages";
import { GroupPage, GroupsPage } from "./groups/pages";
import { messageOf, outage, type Session, signOut } from "./lib/api";
import { useAtom } from "./lib/atom";
import { paused, refresh } from "./lib/live";
import { href, route } from "./lib/route";
import { theme, toggleTheme } from "./lib/theme";
import { OverviewPage } from "./overview/page";
import { QueuesPage } from "./queues/list";
import { QueuePage } from "./queues/page";
import { TopicPage, TopicsPage } from "./topics/pages";
import { closeDialogs, Dialogs } from "./ui/dialog";
import { Icon, type IconName } from "./ui/icon";
import { Empty, Notice, Page } from "./ui/layout";
import { act } from "./ui/toast";

interface Section {
  /** In the menu. */
  label?: string;
  /** The entry of the menu that it comes under, if it has none. */
  under?: string;
  All?: () => JSX.Element;
  One?: (props: { name: string }) => JSX.Element;
}

const SECTIONS = new Map<string, Section>([
  ["overview", { label: "Overview", All: OverviewPage }],
  ["queues", { label: "Queues", All: QueuesPage, One: QueuePage }],
  ["topics", { label: "Topics", All: TopicsPage, One: TopicPage }],
  ["functions", { label: "Functions", All: FunctionsPage, One: FunctionPage }],
  ["groups", { label: "Workers", All: GroupsPage, One: GroupPage }],
  ["alarms", { label: "Alarms", All: AlarmsPage, One: AlarmPage }],
  ["cost", { label: "Cost", All: CostPage }],
  ["access", { label: "Access", All: AccessPage }],
  ["users", { under: "access", One: ({ name }) => <PrincipalPage kind="User" name={name} /> }],
  ["roles", { under: "access", One: ({ name }) => <PrincipalPage kind="Role" name={name} /> }],
  ["cluster", { label: "Cluster", All: ClusterPage }],
]);

function View({ section: { All, One } = {}, name }: { section?: Section; name?: string }): JSX.Element {
  const [fault] = useErrorBoundary(reportError) as [unknown, unknown];
  if (fault) return <Notice tone="bad">This page could not be shown: {messageOf(fault)}</Notice>;
  if (name && One) return <One name={name} />;
  if (!name && All) return <All />;
  return (
    <Page title="Not found">
      <Empty title="The console has no such page" />
    </Page>
  );
}

function Sidebar({ session, current }: { session: Session; current: string }): JSX.Element {
  const [isPaused, isDark] = [useAtom(paused), useAtom(theme) === "dark"];
  const entries = [...SECTIONS].filter(([id, { label }]) => label && (id !== "cluster" || session.Clustered));
  return (
    <header class="sidebar">
      <a class="brand" href="#/">
        <img src="/console/icon.svg" alt="" /> Sluice
      </a>
      <nav aria-label="Sections">
        {entries.map(([id, { label }]) => (
          <a key={id} href={href([id])} aria-current={id === current && "page"}>
            <Icon name={id as IconName} /> {label}
          </a>
        ))}
      </nav>
      <div class="who" title={session.Arn}>
        <strong>{session.Arn.replace(/^.*:(user\/|assumed-role\/)?/, "")}</strong>
        <small>{session.NoAuth ? "Authentication is off" : `${session.Region} · v${session.Version}`}</small>
      </div>
      <div class="tools">
        <button
          class={isPaused ? "quiet live paused" : "quiet live"}
          title={isPaused ? "Resume refreshing" : "Pause refreshing"}
          onClick={() => (paused.set(!isPaused), isPaused && refresh())}
        >
          {isPaused ? "Paused" : "Live"}
        </button>
        <button class="quiet" aria-label="Dark theme" title="Light or dark" aria-pressed={isDark} onClick={toggleTheme}>
          <Icon name="theme" />
        </button>
        {!session.NoAuth && (
          <button class="quiet" aria-label="Sign out" title="Sign out" onClick={() => act(signOut())}>
            <Icon name="leave" />
          </button>
        )}
      </div>
    </header>
  );
}

function focusSearch(event: KeyboardEvent): void {
  if (event.key !== "/" || (event.target as Element).closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  document.querySelector<HTMLElement>("main input[type=search]")?.focus();
}

export function Shell({ session }: { session: Session }): JSX.Element {
  const [id = "overview", name] = useAtom(route).parts;
  const trouble = useAtom(outage);
  const main = useRef<HTMLElement>(null);
  const page = `${id}/${name}`;
  const first = useRef(page);
  useEffect(() => {
    addEventListener("keydown", focusSearch);
    return () => (removeEventListener("keydown", focusSearch), closeDialogs());
  }, []);
  useEffect(() => {
    // As after loading a page: at its top, and the keyboard too.
    if (page === first.current) return;
    first.current = "";
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);
  return (
    <div class="shell">
      <Sidebar session={session} current={SECTIONS.get(id)?.under ?? id} />
      <main ref={main} tabIndex={-1}>
        {trouble && <Notice tone="bad">{trouble} What you see may be out of date.</Notice>}
        {session.Clustered && <ClusterBanner />}
        <View key={page} section={SECTIONS.get(id)} name={name} />
      </main>
      <Dialogs />
    </div>
  );
}
