import type { JSX } from "preact";
import { outage } from "../lib/api";
import { Notice } from "../ui/layout";
import { isAtRisk, useCluster } from "./model";

const NAMED_MAX = 8;

/** For every page. The loss of shard 0 shows as an outage instead, since then nothing here is answered. */
export function ClusterBanner(): JSX.Element | null {
  const shards = useCluster().data?.Shards ?? [];
  const orphans = shards.filter((shard) => !shard.Owner).map((shard) => shard.Id);
  if (outage.value) return null;
  if (orphans.length) {
    const which = orphans.length > NAMED_MAX ? `${orphans.length} shards` : `Shards ${orphans.join(", ")}`;
    const subject =
      orphans.length > 1 ? `${which} have no owner, so their` : `Shard ${orphans[0]} has no owner, so its`;
    return <Notice tone="bad">{subject} queues cannot be used for now.</Notice>;
  }
  if (!shards.some(isAtRisk)) return null;
  return <Notice tone="bad">A NATS server is down or behind. Losing another may stop the cluster.</Notice>;
}
