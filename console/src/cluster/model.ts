// The cluster as DescribeCluster gives it, and the same by node and by NATS server.
import { call } from "../lib/api";
import { type Live, useLive } from "../lib/live";
import type { Tone } from "../ui/layout";

interface Replica {
  Name: string;
  Current: boolean;
  Offline: boolean;
  Lag: number;
}

export interface Shard {
  Id: number;
  Owner?: string;
  Epoch: number;
  OwnedSinceMs?: number;
  Standbys: { Url: string; LagBytes: number }[];
  Quorum?: { Healthy: boolean; Leader?: string; Servers: Replica[] };
}

export interface Node {
  Url: string;
  Shards: number[];
  LastSeenMsAgo: number;
}

export interface Cluster {
  Clustered: boolean;
  Name: string;
  Shards: Shard[];
  Nodes: Node[];
}

export const useCluster = (): Live<Cluster> => useLive(() => call<Cluster>("sqs", "DescribeCluster"), []);

export const isAtRisk = (shard: Shard): boolean => shard.Quorum?.Healthy === false;

export function stateOf(shard: Shard): [tone: Tone, words: string] {
  if (!shard.Owner) return ["bad", "no owner"];
  if (isAtRisk(shard)) return ["warn", "quorum at risk"];
  return shard.Standbys.length ? ["good", "served"] : ["warn", "no standby"];
}

/** How far behind the node's copy of each shard that it follows is, in bytes. */
export const lagsOf = (node: Node, shards: Shard[]): number[] =>
  shards.flatMap((shard) => shard.Standbys.filter((one) => one.Url === node.Url).map((one) => one.LagBytes));

/** A NATS server, at its worst over the shards that it keeps. */
export type NatsServer = Replica & { keeps: number; leads: number };

export function serversOf(shards: Shard[]): NatsServer[] {
  const servers = new Map<string, NatsServer>();
  for (const { Quorum } of shards) {
    for (const replica of Quorum?.Servers ?? []) {
      const server = servers.get(replica.Name) ?? { ...replica, keeps: 0, leads: 0 };
      server.Offline ||= replica.Offline;
      server.Current &&= replica.Current;
      server.Lag = Math.max(server.Lag, replica.Lag);
      server.keeps++;
      if (replica.Name === Quorum?.Leader) server.leads++;
      servers.set(replica.Name, server);
    }
  }
  return [...servers.values()].sort((a, b) => a.Name.localeCompare(b.Name));
}
