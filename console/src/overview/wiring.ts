// Everything around the queues. What the user may not list is left out.
import { type Alarm, listAlarms } from "../alarms/model";
import { functionNames, listTriggers, type Trigger } from "../functions/model";
import { type Group, listGroups } from "../groups/model";
import { optional } from "../lib/api";
import { listSubscriptions, type Subscription, topicNames } from "../topics/model";

export interface Wiring {
  topics: string[];
  subscriptions: Subscription[];
  functions: string[];
  triggers: Trigger[];
  groups: Group[];
  alarms: Alarm[];
}

export async function loadWiring(): Promise<Wiring> {
  const [topics, subscriptions, functions, triggers, groups, alarms] = await Promise.all([
    optional(topicNames(), []),
    optional(listSubscriptions(), []),
    optional(functionNames(), []),
    optional(listTriggers(), []),
    optional(listGroups(), []),
    optional(listAlarms(), []),
  ]);
  return { topics, subscriptions, functions, triggers, groups, alarms };
}
