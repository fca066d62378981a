import type { JSX } from "preact";
import { call } from "../lib/api";
import { ago, bytes, count, duration } from "../lib/format";
import { type Live, useLive } from "../lib/live";
import { Badge, Empty, Loaded, Page, Panel, Stat } from "../ui/layout";
import { Table } from "../ui/table";

interface Cluster {
  Clustered: boolean;
  Name: string;
  Quorum?: {
    Healthy: boolean;
    Leader?: string;
    Servers: { Name: string; Current: boolean; Offline: boolean; Lag: number }[];
  };
  Shards: { Id: number; Owner: string; Epoch: number; OwnedSinceMs: number }[];
  Nodes: { Url: string; Role: string; LagBytes: number; LastSeenMsAgo: number }[];
}

export const useCluster = (): Live<Cluster> => useLive(() => call<Cluster>("sqs", "DescribeCluster"), []);

function Details({ Name, Quorum, Shards, Nodes }: Cluster): JSX.Element {
  const servers = Quorum?.Servers ?? [];
  const online = servers.filter((server) => !server.Offline).length;
  return (
    <>
      <div class="stats">
        <Stat label="Cluster" value={Name} />
        <Stat
          label="Quorum"
          value={!Quorum ? "Unknown" : Quorum.Healthy ? "Healthy" : "At risk"}
          mark={Quorum?.Healthy ? "" : "bad"}
        />
        <Stat
          label="NATS servers up"
          value={`${online} of ${servers.length}`}
          mark={online < servers.length ? "bad" : ""}
        />
        <Stat label="Nodes" value={count(Nodes.length)} />
      </div>
      <Panel title="Owners">
        <Table
          of="shards"
          rows={Shards}
          id={(shard) => String(shard.Id)}
          columns={[
            { title: "Shard", kind: "tight", cell: (shard) => shard.Id },
            { title: "Owner", kind: "wide", cell: (shard) => <code>{shard.Owner}</code> },
            { title: "Epoch", kind: "number", cell: (shard) => shard.Epoch },
            { title: "Took over", kind: "number", cell: (shard) => ago(shard.OwnedSinceMs) },
          ]}
        />
      </Panel>
      <Panel title="Nodes" note="A standby follows the owner's journal, and takes over if the owner fails.">
        <Table
          of="nodes"
          rows={Nodes}
          id={(node) => node.Url}
          columns={[
            { title: "Node", kind: "wide", cell: (node) => <code>{node.Url}</code> },
            {
              title: "Role",
              kind: "tight",
              cell: (node) => <Badge tone={node.Role === "owner" ? "good" : "plain"}>{node.Role}</Badge>,
            },
            { title: "Lag", kind: "number", cell: (node) => bytes(node.LagBytes) },
            { title: "Last heard", kind: "number", cell: (node) => `${duration(node.LastSeenMsAgo)} ago` },
          ]}
        />
      </Panel>
      <Panel title="Journal replicas" note="A write is acknowledged once most of these have it on disk.">
        <Table
          of="NATS servers"
          rows={servers}
          id={(server) => server.Name}
          columns={[
            { title: "NATS server", kind: "wide", cell: (server) => server.Name },
            {
              title: "State",
              kind: "tight",
              cell: ({ Name: name, Offline, Current }) => (
                <Badge tone={Offline ? "bad" : Current ? "good" : "warn"}>
                  {Offline ? "offline" : name === Quorum?.Leader ? "leader" : Current ? "current" : "catching up"}
                </Badge>
              ),
            },
            { title: "Writes behind", kind: "number", cell: (server) => count(server.Lag) },
          ]}
        />
      </Panel>
    </>
  );
}

export const ClusterPage = (): JSX.Element => (
  <Page title="Cluster">
    <Loaded live={useCluster()}>
      {(cluster) =>
        cluster.Clustered ? <Details {...cluster} /> : <Empty title="This server is not part of a cluster" />
      }
    </Loaded>
  </Page>
);
