// A function's code, and trying it out.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { bytes, bytesOfBase64, fromBase64, toBase64 } from "../lib/format";
import { ONLY_ON_CHANGE, useLive } from "../lib/live";
import { type SourceFile, unzipOnlyFile, zip } from "../lib/zip";
import { Form } from "../ui/form";
import { Empty, Loaded, Notice, Panel } from "../ui/layout";
import { Body, Code } from "../ui/text";
import { uploadCode } from "./forms";
import { type Configuration, lambda } from "./model";
import { sampleEvent } from "./starters";

const EDITABLE_BYTES_MAX = 256 * 1024;

async function sourceOf(c: Configuration): Promise<SourceFile | null> {
  if (c.CodeSize > EDITABLE_BYTES_MAX) return null;
  const { ZipFile } = await lambda<{ ZipFile: string }>("GetFunctionCode", c.FunctionName);
  return (await unzipOnlyFile(bytesOfBase64(ZipFile))) ?? null;
}

export function CodePanel({ configuration: c }: { configuration: Configuration }): JSX.Element {
  const deploy = async (file: SourceFile) => {
    await lambda("UpdateFunctionCode", c.FunctionName, { ZipFile: toBase64(await zip(file)) });
    return "Deployed.";
  };
  const editor = (file: SourceFile | null) =>
    file ? (
      <Form
        key={file.text}
        action="Deploy"
        initial={file}
        ready={({ text }) => text !== file.text}
        fields={(f) => f.code("text", file.name, { rows: 16, required: true })}
        submit={deploy}
      />
    ) : (
      <Empty title={`A zip of ${bytes(c.CodeSize)}`}>Only a function that is one small file can be edited here.</Empty>
    );
  return (
    <Panel title="Code" actions={<button onClick={() => uploadCode(c.FunctionName)}>Upload a zip</button>}>
      <Loaded live={useLive(() => sourceOf(c), [c.CodeSha256], ONLY_ON_CHANGE)}>{editor}</Loaded>
    </Panel>
  );
}

interface Result {
  Payload?: string;
  FunctionError?: string;
  LogResult?: string;
}

export function TestPanel({ name }: { name: string }): JSX.Element {
  const [result, setResult] = useState<Result>();
  return (
    <div class="pair">
      <Panel title="Test" note="This really runs the function.">
        <Form
          action="Run test"
          initial={{ event: sampleEvent() }}
          fields={(f) => f.code("event", "Event", { json: true, rows: 16 })}
          submit={async ({ event }, job) => {
            setResult(undefined);
            job.report("Running");
            setResult(await lambda<Result>("Invoke", name, { Payload: toBase64(event), LogType: "Tail" }));
          }}
        />
      </Panel>
      <Panel title="Result">
        {result ? (
          <div class="content">
            <Notice tone={result.FunctionError ? "bad" : "good"}>
              It {result.FunctionError ? "failed" : "succeeded"}.
            </Notice>
            <Body text={fromBase64(result.Payload)} what="the response" />
            <Code text={fromBase64(result.LogResult)} what="the end of the log" />
          </div>
        ) : (
          <Empty title="No result yet" />
        )}
      </Panel>
    </div>
  );
}
