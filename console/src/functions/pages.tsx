import type { JSX } from "preact";
import { call, nameIn } from "../lib/api";
import { bytes, date, seconds } from "../lib/format";
import { SLOWLY, useLive } from "../lib/live";
import { metric, peak, sum } from "../lib/metrics";
import { go, href } from "../lib/route";
import { LogsPanel } from "../shared/logs";
import { recent, WithRecent } from "../shared/recent";
import { TagsPanel } from "../shared/tags";
import { Chart, SpanSwitch } from "../ui/chart";
import { confirm } from "../ui/form";
import { Badge, DangerZone, Empty, Facts, Link, Loaded, Page, Panel, Tabs } from "../ui/layout";
import { Table } from "../ui/table";
import { Id } from "../ui/text";
import { CodePanel, TestPanel } from "./code";
import { createFunction, editFunction } from "./forms";
import { type Configuration, type Details, lambda, listFunctions } from "./model";
import { TriggersPanel } from "./triggers";

export function FunctionsPage(): JSX.Element {
  const nameOf = (f: Configuration) => f.FunctionName;
  const table = (functions: Configuration[]) => (
    <Table
      of="functions"
      rows={functions}
      id={nameOf}
      filter
      columns={[
        { title: "Function", sortBy: nameOf, cell: (f) => <Link to="functions" name={f.FunctionName} /> },
        { title: "Description", kind: "minor", cell: (f) => f.Description },
        { title: "Runtime", kind: "minor", sortBy: (f) => f.Runtime, cell: (f) => f.Runtime },
        recent("Runs", "Invocations", nameOf),
        recent("Errors", "Errors", nameOf, true),
      ]}
      around={(shown, rows) => (
        <WithRecent subject="functions" names={shown.map(nameOf)} metrics={["Invocations", "Errors"]}>
          {rows}
        </WithRecent>
      )}
      empty={
        <Empty title="No functions yet">A function is your Node.js or Python code, run for a queue's messages.</Empty>
      }
    />
  );
  return (
    <Page
      title="Functions"
      actions={
        <button class="primary" onClick={createFunction}>
          Create function
        </button>
      }
    >
      <div class="panel">
        <Loaded live={useLive(() => listFunctions(), [], SLOWLY)}>{table}</Loaded>
      </div>
    </Page>
  );
}

function Settings({ details }: { details: Details }): JSX.Element {
  const { FunctionName: name, FunctionArn: Resource, ...c } = details.Configuration;
  const remove = () =>
    confirm({
      title: `Delete ${name}`,
      action: "Delete function",
      text: "This deletes the function and its code. A batch under way is finished, and its logs stay.",
      name,
      run: () => lambda("DeleteFunction", name).then(() => (go("functions"), `Deleted ${name}.`)),
    });
  return (
    <>
      <Panel title="Settings" actions={<button onClick={() => editFunction(details)}>Edit settings</button>}>
        <Facts
          rows={{
            ARN: <Id text={Resource} what="ARN" />,
            Description: c.Description,
            Role: <Link to="roles" name={nameIn(c.Role)} />,
            Handler: c.Handler,
            Timeout: seconds(c.Timeout),
            Memory: `${c.MemorySize} MB`,
            "Reserved concurrency": details.Concurrency?.ReservedConcurrentExecutions ?? "None",
            "Environment variables": Object.keys(c.Environment?.Variables ?? {}).join(", "),
            "Failed events go to": nameIn(c.DeadLetterConfig?.TargetArn ?? ""),
            Code: bytes(c.CodeSize),
            Changed: date(Date.parse(c.LastModified)),
          }}
        />
      </Panel>
      <TagsPanel
        load={async () => (await call<{ Tags?: Record<string, string> }>("lambda", "ListTags", { Resource })).Tags}
        add={(Tags) => call("lambda", "TagResource", { Resource, Tags })}
        remove={(TagKeys) => call("lambda", "UntagResource", { Resource, TagKeys })}
      />
      <DangerZone>
        <button class="danger" onClick={remove}>
          Delete function
        </button>
      </DangerZone>
    </>
  );
}

const Charts = ({ name }: { name: string }) => (
  <div class="charts">
    <Chart
      title="Runs, a minute"
      lines={[
        { label: "Runs", colour: "available", source: sum("functions", name, "Invocations") },
        { label: "Errors", colour: "bad", source: sum("functions", name, "Errors") },
        { label: "Throttled", colour: "in-flight", source: sum("functions", name, "Throttles") },
      ]}
    />
    <Chart
      title="Duration in milliseconds, and instances"
      lines={[
        {
          label: "Average",
          colour: "available",
          source: { metric: metric("functions", name, "Duration"), stat: "Average" },
        },
        { label: "Instances", colour: "good", source: peak("functions", name, "ConcurrentExecutions"), right: true },
      ]}
    />
  </div>
);

export function FunctionPage({ name }: { name: string }): JSX.Element {
  const live = useLive(() => lambda<Details>("GetFunction", name), [name], SLOWLY);
  return (
    <Page
      title={name}
      parent={["Functions", href(["functions"])]}
      badges={live.data && <Badge>{live.data.Configuration.Runtime}</Badge>}
      actions={<SpanSwitch />}
    >
      <Loaded live={live}>
        {(details) => (
          <>
            <Charts name={name} />
            <Tabs
              views={{
                Code: <CodePanel configuration={details.Configuration} />,
                Test: <TestPanel name={name} />,
                Triggers: <TriggersPanel name={name} />,
                Logs: <LogsPanel group={details.Configuration.LoggingConfig?.LogGroup ?? `/aws/lambda/${name}`} />,
                Settings: <Settings details={details} />,
              }}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}
