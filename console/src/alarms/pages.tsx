import type { JSX } from "preact";
import { call } from "../lib/api";
import { date } from "../lib/format";
import { useLive } from "../lib/live";
import { peak, WORKERS } from "../lib/metrics";
import { href } from "../lib/route";
import { Chart, type Line, SpanSwitch } from "../ui/chart";
import { Facts, Loaded, Page, Panel } from "../ui/layout";
import { Table } from "../ui/table";
import { deleteAlarm, editAlarm } from "./form";
import { actionWords, type Alarm, conditionWords, groupsOf, listAlarms, periodOf, sourceOf } from "./model";
import { AlarmState, AlarmTable, Watched } from "./panel";

export const AlarmsPage = (): JSX.Element => (
  <Page
    title="Alarms"
    actions={
      <button class="primary" onClick={() => editAlarm({})}>
        Create alarm
      </button>
    }
  >
    <div class="panel">
      <Loaded live={useLive(() => listAlarms(), [], 5000)}>{(alarms) => <AlarmTable alarms={alarms} filter />}</Loaded>
    </div>
  </Page>
);

interface Change {
  Timestamp: number;
  HistorySummary: string;
}

function History({ name }: { name: string }): JSX.Element {
  const load = async () => {
    const input = { AlarmName: name, ScanBy: "TimestampDescending" };
    const page = await call<{ AlarmHistoryItems?: Change[] }>("monitoring", "DescribeAlarmHistory", input);
    return (page.AlarmHistoryItems ?? []).map((change, i) => ({ ...change, id: String(i) }));
  };
  return (
    <Panel title="History">
      <Loaded live={useLive(load, [name], 5000)}>
        {(changes) => (
          <Table
            of="changes"
            rows={changes}
            id={(change) => change.id}
            columns={[
              { title: "When", kind: "tight", cell: (change) => date(change.Timestamp * 1000) },
              { title: "What", kind: "wide", cell: (change) => change.HistorySummary },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function Details({ alarm }: { alarm: Alarm }): JSX.Element {
  const lines: Line[] = [
    { label: alarm.Statistic ?? "Value", colour: "available", source: sourceOf(alarm) },
    { label: "Threshold", colour: "bad", source: alarm.Threshold },
    ...groupsOf(alarm).map((group) => ({
      label: `Workers in ${group}`,
      colour: "good",
      source: peak("groups", group, WORKERS),
      right: true,
    })),
  ];
  return (
    <>
      <Chart title={conditionWords(alarm)} lines={lines} sumsPerS={periodOf(alarm)} />
      <Panel title="Details">
        <Facts
          rows={{
            Description: alarm.AlarmDescription,
            Watches: <Watched alarm={alarm} />,
            Why: alarm.StateReason,
            "When it goes off": alarm.AlarmActions?.map(actionWords).join(", "),
            "When it recovers": alarm.OKActions?.map(actionWords).join(", "),
            Actions: alarm.ActionsEnabled === false && "Disabled",
          }}
        />
      </Panel>
      <History name={alarm.AlarmName} />
    </>
  );
}

export function AlarmPage({ name }: { name: string }): JSX.Element {
  const load = async () => {
    const [alarm] = await listAlarms({ AlarmNames: [name] });
    if (!alarm) throw new Error("The alarm does not exist.");
    return alarm;
  };
  const live = useLive(load, [name], 5000);
  const alarm = live.data;
  const actions = alarm && (
    <>
      <SpanSwitch />
      <button onClick={() => editAlarm(alarm)}>Edit alarm</button>
      <button class="danger" onClick={() => deleteAlarm(name)}>
        Delete alarm
      </button>
    </>
  );
  return (
    <Page
      title={name}
      parent={["Alarms", href(["alarms"])]}
      badges={alarm && <AlarmState alarm={alarm} />}
      actions={actions}
    >
      <Loaded live={live}>{(loaded) => <Details alarm={loaded} />}</Loaded>
    </Page>
  );
}
