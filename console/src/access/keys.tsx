import type { JSX } from "preact";
import { date } from "../lib/format";
import { SLOWLY, useLive } from "../lib/live";
import { openDialog } from "../ui/dialog";
import { confirm } from "../ui/form";
import { Badge, Facts, Loaded, Notice, Panel } from "../ui/layout";
import { buttons, type Column, Table } from "../ui/table";
import { Id } from "../ui/text";
import { act } from "../ui/toast";
import { type AccessKey, iam, listKeys } from "./model";

async function createKey(UserName: string): Promise<void> {
  const { AccessKey: key } = await iam<{ AccessKey: AccessKey }>("CreateAccessKey", { UserName });
  openDialog("New access key", () => (
    <div class="content">
      <Notice tone="warn">Copy the secret now. It is never shown again.</Notice>
      <Facts
        rows={{
          "Access key id": <Id text={key.AccessKeyId} what="access key id" />,
          "Secret access key": <Id text={key.SecretAccessKey ?? ""} what="secret" />,
        }}
      />
    </div>
  ));
}

export function KeysPanel({ user: UserName }: { user: string }): JSX.Element {
  const actions = ({ AccessKeyId, Status }: AccessKey) => ({
    [Status === "Active" ? "Deactivate" : "Activate"]: () =>
      act(iam("UpdateAccessKey", { UserName, AccessKeyId, Status: Status === "Active" ? "Inactive" : "Active" })),
    Delete: () =>
      confirm({
        title: "Delete access key",
        action: "Delete key",
        text: `Whatever signs with ${AccessKeyId} is refused from now on.`,
        run: () => iam("DeleteAccessKey", { UserName, AccessKeyId }).then(() => "Deleted the key."),
      }),
  });
  const columns: Column<AccessKey>[] = [
    { title: "Access key id", kind: "wide", cell: (key) => <Id text={key.AccessKeyId} what="access key id" /> },
    {
      title: "Status",
      kind: "tight",
      cell: (key) => <Badge tone={key.Status === "Active" ? "good" : "plain"}>{key.Status.toLowerCase()}</Badge>,
    },
    { title: "Created", kind: "minor tight", cell: (key) => date(key.CreateDate * 1000) },
    buttons((key) => key.AccessKeyId, actions),
  ];
  return (
    <Panel title="Access keys" actions={<button onClick={() => act(createKey(UserName))}>Create access key</button>}>
      <Loaded live={useLive(() => listKeys(UserName), [UserName], SLOWLY)}>
        {(keys) => <Table of="access keys" rows={keys} id={(key) => key.AccessKeyId} columns={columns} />}
      </Loaded>
    </Panel>
  );
}
