import type { JSX } from "preact";
import { ago, bytes, count, duration } from "../lib/format";
import { Badge, Empty, Loaded, Page, Panel, Stat } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { type Cluster, isAtRisk, lagsOf, type NatsServer, serversOf, type Shard, stateOf, useCluster } from "./model";

const SHARDS_MAX = 64;
const NONE = <span class="muted">–</span>;

function Totals({ cluster, servers }: { cluster: Cluster; servers: NatsServer[] }): JSX.Element {
  const { Name, Shards, Nodes } = cluster;
  const online = servers.filter((server) => !server.Offline).length;
  const owned = Shards.filter((shard) => shard.Owner).length;
  const quorum = Shards.some(isAtRisk) ? "At risk" : Shards.every((shard) => shard.Quorum) ? "Healthy" : "Unknown";
  return (
    <div class="stats">
      <Stat label="Cluster" value={Name} />
      <Stat label="Shards served" value={`${owned} of ${Shards.length}`} mark={owned < Shards.length ? "bad" : ""} />
      <Stat label="Quorum" value={quorum} mark={quorum === "At risk" ? "bad" : ""} />
      <Stat
        label="NATS servers up"
        value={`${online} of ${servers.length}`}
        mark={online < servers.length ? "bad" : ""}
      />
      <Stat label="Nodes" value={count(Nodes.length)} />
    </div>
  );
}

const NodesPanel = ({ Nodes, Shards }: Cluster): JSX.Element => (
  <Panel title="Nodes" note="A standby follows a shard's journal, and takes over if its owner fails.">
    <Table
      of="nodes"
      rows={[...Nodes].sort((a, b) => a.Url.localeCompare(b.Url)).map((n) => ({ ...n, lags: lagsOf(n, Shards) }))}
      id={(node) => node.Url}
      columns={[
        { title: "Node", kind: "wide", cell: (node) => <code>{node.Url}</code> },
        {
          title: "Role",
          kind: "tight",
          cell: ({ Shards: owned, lags }) =>
            owned.length ? <Badge tone="good">owner</Badge> : <Badge>{lags.length ? "standby" : "forwarder"}</Badge>,
        },
        { title: "Owns", kind: "number", cell: (node) => count(node.Shards.length) },
        { title: "Follows", kind: "number minor", cell: (node) => count(node.lags.length) },
        { title: "Most lag", kind: "number", cell: ({ lags }) => (lags.length ? bytes(Math.max(...lags)) : NONE) },
        { title: "Last heard", kind: "number minor", cell: (node) => `${duration(node.LastSeenMsAgo)} ago` },
      ]}
    />
  </Panel>
);

const ServersPanel = ({ servers }: { servers: NatsServer[] }): JSX.Element => (
  <Panel title="Journal replicas" note="A write is acknowledged once most of its shard's replicas have it on disk.">
    <Table
      of="NATS servers"
      rows={servers}
      id={(server) => server.Name}
      columns={[
        { title: "NATS server", kind: "wide", cell: (server) => server.Name },
        {
          title: "State",
          kind: "tight",
          cell: ({ Offline, Current }) => (
            <Badge tone={Offline ? "bad" : Current ? "good" : "warn"}>
              {Offline ? "offline" : Current ? "current" : "catching up"}
            </Badge>
          ),
        },
        { title: "Leads", kind: "number", cell: (server) => count(server.leads) },
        { title: "Keeps", kind: "number minor", cell: (server) => count(server.keeps) },
        { title: "Writes behind", kind: "number", cell: (server) => count(server.Lag) },
      ]}
    />
  </Panel>
);

const Standbys = ({ shard }: { shard: Shard }): JSX.Element => (
  <div class="standbys">
    {shard.Standbys.map(({ Url, LagBytes }) => (
      <span key={Url}>
        <code>{Url.replace(/^https?:\/\//, "")}</code> <span class={LagBytes ? "" : "muted"}>{bytes(LagBytes)}</span>
      </span>
    ))}
    {!shard.Standbys.length && NONE}
  </div>
);

function Quorum({ shard: { Quorum: quorum } }: { shard: Shard }): JSX.Element {
  if (!quorum) return <span class="muted">unknown</span>;
  return (
    <>
      {quorum.Servers.filter((server) => !server.Offline).length} of {quorum.Servers.length}
      <div class="muted">{quorum.Leader ? `led by ${quorum.Leader}` : "no leader"}</div>
    </>
  );
}

const URGENCY = { bad: 0, warn: 1, plain: 2, good: 2 };
const urgencyOf = (shard: Shard) => URGENCY[stateOf(shard)[0]];

const SHARD_COLUMNS: Column<Shard>[] = [
  { title: "Shard", kind: "tight", sortBy: (shard) => shard.Id, cell: (shard) => shard.Id },
  {
    title: "State",
    kind: "tight",
    sortBy: urgencyOf,
    cell: (shard) => <Badge tone={stateOf(shard)[0]}>{stateOf(shard)[1]}</Badge>,
  },
  {
    title: "Owner",
    kind: "tight",
    sortBy: (shard) => shard.Owner ?? "",
    cell: (shard) => (shard.Owner ? <code>{shard.Owner}</code> : NONE),
  },
  {
    title: "Standbys and their lag",
    kind: "wide",
    sortBy: (shard) => -Math.max(0, ...shard.Standbys.map((standby) => standby.LagBytes)),
    cell: (shard) => <Standbys shard={shard} />,
  },
  { title: "Replicas up", kind: "tight minor", cell: (shard) => <Quorum shard={shard} /> },
  {
    title: "Took over",
    kind: "number minor",
    sortBy: (shard) => shard.OwnedSinceMs ?? 0,
    cell: (shard) => (
      <>
        {shard.OwnedSinceMs ? ago(shard.OwnedSinceMs) : NONE}
        <div class="muted">epoch {shard.Epoch}</div>
      </>
    ),
  },
];

function Details(cluster: Cluster): JSX.Element {
  const { Shards } = cluster;
  const servers = serversOf(Shards);
  return (
    <>
      <Totals cluster={cluster} servers={servers} />
      <NodesPanel {...cluster} />
      <ServersPanel servers={servers} />
      <Panel
        title="Owners"
        note={Shards.length > 1 && "Shard 0 also runs all that is not a queue. Shards in trouble come first."}
      >
        <Table
          of="shards"
          rows={[...Shards].sort((a, b) => urgencyOf(a) - urgencyOf(b) || a.Id - b.Id)}
          id={(shard) => String(shard.Id)}
          columns={SHARD_COLUMNS}
          pageRows={SHARDS_MAX}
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
