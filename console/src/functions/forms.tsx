// Creating a function, and changing its settings or code.
import { createRole, listPrincipals } from "../access/model";
import { arn, nameIn } from "../lib/api";
import { toBase64 } from "../lib/format";
import { go } from "../lib/route";
import { zip } from "../lib/zip";
import { queueNames } from "../queues/model";
import { type Choices, type Fields, fromPairs, Section, toPairs } from "../ui/fields";
import { onceEach, openForm } from "../ui/form";
import { type Details, lambda } from "./model";
import { fileNameFor, INTERPRETED, RUNTIMES, starterFor } from "./starters";

const NEW_ROLE = "(new)";
const NEW_ROLES_POLICY = "arn:aws:iam::aws:policy/service-role/AWSLambdaSQSQueueExecutionRole";

function valuesOf(details?: Details) {
  const c = details?.Configuration;
  return {
    name: c?.FunctionName ?? "",
    runtime: c?.Runtime ?? "nodejs22.x",
    handler: c?.Handler ?? "index.handler",
    role: c?.Role ?? NEW_ROLE,
    description: c?.Description ?? "",
    timeout: String(c?.Timeout ?? 3),
    memory: String(c?.MemorySize ?? 128),
    reserved: String(details?.Concurrency?.ReservedConcurrentExecutions ?? ""),
    deadLetters: c?.DeadLetterConfig?.TargetArn ?? "",
    variables: toPairs(c?.Environment?.Variables),
    from: "editor",
    source: starterFor("nodejs"),
    zip: undefined as File | undefined,
  };
}
type Values = ReturnType<typeof valuesOf>;

function settingFields(f: Fields<Values>, v: Values) {
  const roles = async (): Promise<Choices> => [
    [NEW_ROLE, "Create one"],
    ...(await listPrincipals("Role")).map((role): [string, string] => [role.Arn, role.name]),
  ];
  const queues = async (): Promise<Choices> => [
    ["", "Nowhere"],
    ...(await queueNames()).map((name): [string, string] => [arn("sqs", name), name]),
  ];
  return (
    <>
      {f.pick("role", "Role", roles, {
        half: true,
        required: true,
        hint: v.role === NEW_ROLE ? "It may read queues and write logs." : "What the function may do.",
      })}
      {f.text("handler", "Handler", { half: true, required: true, hint: "The file, a dot, and the function in it." })}
      {f.number("timeout", "Timeout (s)", {
        min: 1,
        max: 900,
        required: true,
        hint: "At most its queue's visibility timeout.",
      })}
      {f.number("memory", "Memory (MB)", { min: 128, max: 10240, required: true })}
      {f.number("reserved", "Reserved concurrency", {
        min: 0,
        placeholder: "None",
        hint: "The most instances at once; 0 stops it.",
      })}
      {f.pick("deadLetters", "Failed asynchronous events go to", queues, { half: true })}
      {f.text("description", "Description")}
      <Section title="Environment variables" />
      {f.pairs("variables", "variable")}
    </>
  );
}

const base64Of = async (file: Blob) => toBase64(new Uint8Array(await file.arrayBuffer()));

/** `save` gets the settings, once the role that they name exists. */
function saving(initial: Values, save: (v: Values, settings: object) => Promise<unknown>) {
  const once = onceEach();
  return async (v: Values) => {
    const newRole = `${v.name}-role`;
    const Environment = { Variables: fromPairs(v.variables) };
    if (v.role === NEW_ROLE) await once(newRole, () => createRole(newRole, "lambda.amazonaws.com", [NEW_ROLES_POLICY]));
    const role = v.role === NEW_ROLE ? newRole : v.role;
    await save(v, {
      Role: role.startsWith("arn:") ? role : arn("iam", `role/${role}`),
      Runtime: v.runtime,
      Handler: v.handler,
      Description: v.description,
      Timeout: Number(v.timeout),
      MemorySize: Number(v.memory),
      Environment,
      ...(v.deadLetters !== initial.deadLetters && {
        DeadLetterConfig: { TargetArn: v.deadLetters && arn("sqs", nameIn(v.deadLetters)) },
      }),
    });
    if (v.reserved === initial.reserved) return;
    const action = v.reserved ? "PutFunctionConcurrency" : "DeleteFunctionConcurrency";
    await lambda(action, v.name, { ReservedConcurrentExecutions: Number(v.reserved) });
  };
}

export function createFunction(): void {
  const initial = valuesOf();
  let created = "";
  const save = saving(initial, async (v, settings) => {
    const name = fileNameFor(v.runtime, v.handler, v.source);
    const ZipFile = v.from === "zip" && v.zip ? await base64Of(v.zip) : toBase64(await zip({ name, text: v.source }));
    // After a refusal of its concurrency the function exists, and the form is sent again.
    if (created === v.name) await lambda("DeleteFunction", v.name);
    await lambda("CreateFunction", v.name, { ...settings, Code: { ZipFile } });
    created = v.name;
  });
  const origins: Choices = [
    ["editor", "Write it here"],
    ["zip", "Upload a zip"],
  ];
  openForm({
    title: "Create function",
    action: "Create function",
    wide: true,
    initial,
    fields: (f, v) => {
      const untouched = v.source === starterFor(v.runtime);
      const language = f.also(({ runtime }) => (untouched ? { source: starterFor(runtime) } : {}));
      return (
        <>
          <div class="row">
            {f.text("name", "Name", { required: true })}
            {language.select("runtime", "Runtime", v.from === "zip" ? RUNTIMES : INTERPRETED)}
            {f.select("from", "Code from", origins)}
          </div>
          {v.from === "zip"
            ? f.file("zip", "Zip file", { accept: ".zip", required: true })
            : f.code("source", "Source", {
                rows: 10,
                required: true,
                hint: fileNameFor(v.runtime, v.handler, v.source),
              })}
          {settingFields(f, v)}
        </>
      );
    },
    submit: (v) => save(v).then(() => (go("functions", v.name), `Created ${v.name}.`)),
  });
}

export function editFunction(details: Details): void {
  const initial = valuesOf(details);
  const save = saving(initial, (v, settings) => lambda("UpdateFunctionConfiguration", v.name, settings));
  openForm({
    title: `Edit ${initial.name}`,
    action: "Save",
    initial,
    fields: (f, v) => [f.select("runtime", "Runtime", RUNTIMES), settingFields(f, v)],
    submit: (v) => save(v).then(() => "Saved."),
  });
}

export function uploadCode(name: string): void {
  openForm({
    title: `Replace the code of ${name}`,
    action: "Deploy",
    initial: { zip: undefined as File | undefined },
    fields: (f) => f.file("zip", "Zip file", { accept: ".zip", required: true }),
    submit: async (v) => {
      await lambda("UpdateFunctionCode", name, { ZipFile: await base64Of(v.zip ?? new Blob()) });
      return "Deployed.";
    },
  });
}
