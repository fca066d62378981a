// Users and roles.
import type { JSX } from "preact";
import { arn } from "../lib/api";
import { date, pretty, seconds } from "../lib/format";
import { SLOWLY, useLive } from "../lib/live";
import { go, href, useParam } from "../lib/route";
import { editPolicy } from "../shared/policy";
import { fromTagList, type TagList, TagsPanel, toTagList } from "../shared/tags";
import { type Choices, Section } from "../ui/fields";
import { confirm, onceEach, openForm } from "../ui/form";
import { DangerZone, Empty, Facts, Link, Loaded, Page, Panel, Tabs } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { Code, Id } from "../ui/text";
import { KeysPanel } from "./keys";
import {
  attach,
  createRole,
  deletePrincipal,
  documentIn,
  iam,
  type Kind,
  listPrincipals,
  named,
  pageOf,
  type Principal,
} from "./model";
import { Permissions, policyChoices, PolicyTable, writePolicy } from "./policies";

function createPrincipal(kind: Kind): void {
  const once = onceEach();
  const trustees: Choices = [
    ["lambda.amazonaws.com", "Functions"],
    ["ec2.amazonaws.com", "Workers"],
    [arn("iam", "root"), "Users whose policies allow it"],
  ];
  openForm({
    title: `Create ${kind.toLowerCase()}`,
    action: `Create ${kind.toLowerCase()}`,
    initial: { name: "", trusted: "lambda.amazonaws.com", policies: [] as { arn: string }[] },
    fields: (f) => (
      <>
        {f.text("name", "Name", { required: true })}
        {kind === "Role" && f.select("trusted", "May be assumed by", trustees)}
        <Section title="Permissions" />
        {f.rows("policies", "policy", { arn: "" }, (row) =>
          row.pick("arn", "Policy", policyChoices, { required: true }),
        )}
      </>
    ),
    submit: async ({ name, trusted, policies }) => {
      await once(name, () => (kind === "Role" ? createRole(name, trusted, []) : iam("CreateUser", { UserName: name })));
      const arns = policies.map((policy) => policy.arn);
      await attach(kind, name, arns);
      go(pageOf(kind), name);
      return `Created ${name}.`;
    },
  });
}

const PURPOSES = {
  User: "A user has access keys of its own, and may do only what its policies allow.",
  Role: "A role gives a function or a worker its permissions, with no key to keep.",
};

function PrincipalTable({ kind }: { kind: Kind }): JSX.Element {
  const columns: Column<Principal>[] = [
    { title: kind, kind: "wide", sortBy: (p) => p.name, cell: (p) => <Link to={pageOf(kind)} name={p.name} /> },
    { title: "Created", kind: "tight", sortBy: (p) => p.CreateDate, cell: (p) => date(p.CreateDate * 1000) },
  ];
  const empty = <Empty title={`No ${pageOf(kind)} yet`}>{PURPOSES[kind]}</Empty>;
  return (
    <Loaded live={useLive(() => listPrincipals(kind), [kind], SLOWLY)}>
      {(rows) => <Table of={pageOf(kind)} rows={rows} id={(p) => p.name} columns={columns} empty={empty} filter />}
    </Loaded>
  );
}

export function AccessPage(): JSX.Element {
  const [tab] = useParam("tab");
  const kind = tab === "roles" ? "Role" : "User";
  const create = () =>
    tab === "policies" ? writePolicy("Create policy", (input) => iam("CreatePolicy", input)) : createPrincipal(kind);
  const panel = (table: JSX.Element) => <div class="panel">{table}</div>;
  return (
    <Page
      title="Access"
      actions={
        <button class="primary" onClick={create}>
          Create {tab === "policies" ? "policy" : kind.toLowerCase()}
        </button>
      }
    >
      <Tabs
        views={{
          Users: panel(<PrincipalTable kind="User" />),
          Roles: panel(<PrincipalTable kind="Role" />),
          Policies: panel(<PolicyTable />),
        }}
      />
    </Page>
  );
}

type Details = Omit<Principal, "name"> & { MaxSessionDuration?: number };

function edit(kind: Kind, name: string, details: Details): void {
  openForm({
    title: `Edit ${name}`,
    action: "Save",
    initial: { name, description: details.Description ?? "", duration: String(details.MaxSessionDuration) },
    fields: (f) =>
      kind === "User"
        ? f.text("name", "Name", { required: true, hint: "Policies that name the user are not changed." })
        : [
            f.text("description", "Description"),
            f.number("duration", "Longest session (s)", { min: 3600, max: 43200, required: true }),
          ],
    submit: async (v) => {
      if (kind === "Role")
        await iam("UpdateRole", { RoleName: name, Description: v.description, MaxSessionDuration: Number(v.duration) });
      else if (v.name !== name)
        await iam("UpdateUser", { UserName: name, NewUserName: v.name }).then(() => go("users", v.name));
      return "Saved.";
    },
  });
}

function TrustPanel({ role: RoleName, policy }: { role: string; policy: string }): JSX.Element {
  const save = (PolicyDocument: string) => iam("UpdateAssumeRolePolicy", { RoleName, PolicyDocument });
  const button = (
    <button onClick={() => editPolicy(`Trust policy of ${RoleName}`, policy, save)}>Edit trust policy</button>
  );
  return (
    <Panel title="Trust policy" note="Who may assume this role." actions={button}>
      <Code text={pretty(policy)} what="the trust policy" />
    </Panel>
  );
}

export function PrincipalPage({ kind, name }: { kind: Kind; name: string }): JSX.Element {
  const who = named(kind, name);
  const noun = kind.toLowerCase();
  const live = useLive(async () => (await iam<Record<Kind, Details>>(`Get${kind}`, who))[kind], [who], SLOWLY);
  const remove = () =>
    confirm({
      title: `Delete ${name}`,
      action: `Delete ${noun}`,
      text: `This deletes the ${noun} and its ${kind === "User" ? "access keys" : "sessions"}. What uses them is refused at once.`,
      name,
      run: () =>
        deletePrincipal(kind, name).then(
          () => ((location.hash = href(["access"], { tab: pageOf(kind) })), `Deleted ${name}.`),
        ),
    });
  return (
    <Page title={name} parent={[`${kind}s`, href(["access"], { tab: pageOf(kind) })]}>
      <Loaded live={live}>
        {(details) => (
          <>
            <Panel title={kind} actions={<button onClick={() => edit(kind, name, details)}>Edit {noun}</button>}>
              <Facts
                rows={{
                  ARN: <Id text={details.Arn} what="ARN" />,
                  Description: details.Description,
                  "Longest session": details.MaxSessionDuration && seconds(details.MaxSessionDuration),
                  Created: date(details.CreateDate * 1000),
                }}
              />
            </Panel>
            <Permissions kind={kind} name={name} />
            {kind === "User" ? (
              <KeysPanel user={name} />
            ) : (
              <TrustPanel role={name} policy={documentIn(details.AssumeRolePolicyDocument)} />
            )}
            <TagsPanel
              load={async () => fromTagList((await iam<{ Tags?: TagList }>(`List${kind}Tags`, who)).Tags)}
              add={(tags) => iam(`Tag${kind}`, { ...who, Tags: toTagList(tags) })}
              remove={(TagKeys) => iam(`Untag${kind}`, { ...who, TagKeys })}
            />
            <DangerZone>
              <button class="danger" onClick={remove}>
                Delete {noun}
              </button>
            </DangerZone>
          </>
        )}
      </Loaded>
    </Page>
  );
}
