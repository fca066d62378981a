// Managed policies, and those of one user or role.
import type { JSX } from "preact";
import { ApiError, list } from "../lib/api";
import { pretty } from "../lib/format";
import { SLOWLY, useLive } from "../lib/live";
import { editPolicy, policyOf } from "../shared/policy";
import { openDialog } from "../ui/dialog";
import type { Choices } from "../ui/fields";
import { confirm, openForm } from "../ui/form";
import { Badge, Empty, Loaded, Panel } from "../ui/layout";
import { buttons, type Column, Table } from "../ui/table";
import { Code } from "../ui/text";
import { act } from "../ui/toast";
import {
  attach,
  attachedPolicies,
  documentIn,
  iam,
  inlinePolicies,
  isBuiltIn,
  type Kind,
  listPolicies,
  named,
  type Policy,
} from "./model";

export const policyChoices = async (): Promise<Choices> => (await listPolicies()).map((p) => [p.Arn, p.PolicyName]);

async function textOf(PolicyArn: string): Promise<string> {
  const VersionId = (await iam<{ Policy: Policy }>("GetPolicy", { PolicyArn })).Policy.DefaultVersionId;
  const found = await iam<{ PolicyVersion: { Document: string } }>("GetPolicyVersion", { PolicyArn, VersionId });
  return documentIn(found.PolicyVersion.Document);
}

/** Oldest first. */
async function formerVersions(PolicyArn: string): Promise<string[]> {
  const all = await list<{ VersionId: string; IsDefaultVersion: boolean }>("iam", "ListPolicyVersions", "Versions", {
    PolicyArn,
  });
  const ids = all.filter((version) => !version.IsDefaultVersion).map((version) => version.VersionId);
  return ids.sort((a, b) => Number(a.slice(1)) - Number(b.slice(1)));
}

// The server checks the document before it counts versions, so a refused edit deletes nothing.
async function saveVersion(PolicyArn: string, PolicyDocument: string): Promise<void> {
  const create = () => iam("CreatePolicyVersion", { PolicyArn, PolicyDocument, SetAsDefault: true });
  try {
    await create();
  } catch (error) {
    if (!(error instanceof ApiError && /up to \d+ versions/.test(error.message))) throw error;
    const [VersionId] = await formerVersions(PolicyArn);
    await iam("DeletePolicyVersion", { PolicyArn, VersionId });
    await create();
  }
}

function opening(name: string, arn: string): Record<string, () => void> {
  const view = (text: string) => openDialog(name, () => <Code text={pretty(text)} what="the policy" />, true);
  const edit = (text: string) => editPolicy(`Edit ${name}`, text, (changed) => saveVersion(arn, changed));
  return isBuiltIn(arn) ? { View: () => act(textOf(arn).then(view)) } : { Edit: () => act(textOf(arn).then(edit)) };
}

export function writePolicy(title: string, save: (input: object) => Promise<unknown>): void {
  openForm({
    title,
    action: "Save",
    wide: true,
    initial: {
      PolicyName: "",
      PolicyDocument: policyOf({ Effect: "Allow", Action: ["sqs:SendMessage"], Resource: "*" }),
    },
    fields: (f) => [
      f.text("PolicyName", "Name", { required: true }),
      f.code("PolicyDocument", "Policy", { json: true, required: true, rows: 16 }),
    ],
    submit: (input) => save(input).then(() => "Saved."),
  });
}

function deletePolicy({ PolicyName, Arn: PolicyArn, AttachmentCount }: Policy): void {
  confirm({
    title: `Delete ${PolicyName}`,
    action: "Delete policy",
    text: "This deletes the policy and its former versions.",
    run: async () => {
      if (AttachmentCount) throw new Error("Detach it from every user and role first.");
      for (const VersionId of await formerVersions(PolicyArn))
        await iam("DeletePolicyVersion", { PolicyArn, VersionId });
      await iam("DeletePolicy", { PolicyArn });
      return `Deleted ${PolicyName}.`;
    },
  });
}

export function PolicyTable(): JSX.Element {
  const nameOf = (p: Policy) => p.PolicyName;
  const columns: Column<Policy>[] = [
    { title: "Policy", kind: "wide", sortBy: nameOf, cell: nameOf },
    { title: "Kind", kind: "minor tight", cell: (p) => <Badge>{isBuiltIn(p.Arn) ? "built in" : "your own"}</Badge> },
    {
      title: "Attached to",
      kind: "number minor",
      sortBy: (p) => p.AttachmentCount ?? 0,
      cell: (p) => p.AttachmentCount,
    },
    buttons(nameOf, (p) => ({
      ...opening(p.PolicyName, p.Arn),
      ...(!isBuiltIn(p.Arn) && { Delete: () => deletePolicy(p) }),
    })),
  ];
  const ownFirst = async () =>
    (await listPolicies()).sort((a, b) => Number(isBuiltIn(a.Arn)) - Number(isBuiltIn(b.Arn)));
  return (
    <Loaded live={useLive(ownFirst, [], SLOWLY)}>
      {(rows) => <Table of="policies" rows={rows} id={(p) => p.Arn} columns={columns} filter />}
    </Loaded>
  );
}

interface Granted {
  PolicyName: string;
  /** An inline policy has none. */
  PolicyArn?: string;
}

export function Permissions({ kind, name }: { kind: Kind; name: string }): JSX.Element {
  const who = named(kind, name);
  const putInline = (input: object) => iam(`Put${kind}Policy`, { ...who, ...input });
  const load = async (): Promise<Granted[]> => [
    ...(await attachedPolicies(kind, name)),
    ...(await inlinePolicies(kind, name)).map((PolicyName) => ({ PolicyName })),
  ];
  const editInline = async (PolicyName: string) => {
    const { PolicyDocument: old } = await iam<{ PolicyDocument: string }>(`Get${kind}Policy`, { ...who, PolicyName });
    editPolicy(`Edit ${PolicyName}`, documentIn(old), (PolicyDocument) => putInline({ PolicyName, PolicyDocument }));
  };
  const removal =
    (action: string, call: string, { PolicyName, PolicyArn }: Granted) =>
    () =>
      confirm({
        title: `${action} ${PolicyName}`,
        action,
        text: `It stops applying to ${name} at once.`,
        run: () => iam(call, { ...who, PolicyName, PolicyArn }).then(() => "Done."),
      });
  const actions = (p: Granted): Record<string, () => void> =>
    p.PolicyArn
      ? { ...opening(p.PolicyName, p.PolicyArn), Detach: removal("Detach", `Detach${kind}Policy`, p) }
      : { Edit: () => act(editInline(p.PolicyName)), Delete: removal("Delete", `Delete${kind}Policy`, p) };
  const attachOne = () =>
    openForm({
      title: `Attach a policy to ${name}`,
      action: "Attach",
      initial: { policy: "" },
      fields: (f) => f.pick("policy", "Policy", policyChoices, { required: true }),
      submit: ({ policy }) => attach(kind, name, [policy]).then(() => "Attached."),
    });
  const columns: Column<Granted>[] = [
    { title: "Policy", kind: "wide", cell: (p) => p.PolicyName },
    { title: "Kind", kind: "minor tight", cell: (p) => <Badge>{p.PolicyArn ? "attached" : "inline"}</Badge> },
    buttons((p) => p.PolicyName, actions),
  ];
  const empty = <Empty title="No policies">It may do only what a resource's own policy grants it.</Empty>;
  return (
    <Panel
      title="Permissions"
      actions={
        <>
          <button onClick={() => writePolicy("Add inline policy", putInline)}>Add inline policy</button>
          <button onClick={attachOne}>Attach policy</button>
        </>
      }
    >
      <Loaded live={useLive(load, [kind, name], SLOWLY)}>
        {(rows) => (
          <Table of="policies" rows={rows} id={(p) => p.PolicyArn ?? p.PolicyName} columns={columns} empty={empty} />
        )}
      </Loaded>
    </Panel>
  );
}
