// What is around the queues, as far as the overview can show it. What the user may not list is left out.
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
  scalers: Alarm[];
  /** All that are in alarm. */
  sounding: Alarm[];
}

/** Of each kind. It is far more than fit on the map. */
const ENOUGH = 200;

export async function loadWiring(): Promise<Wiring> {
  const [topics, subscriptions, functions, triggers, groups, scalers, sounding] = await Promise.all([
    optional(topicNames(ENOUGH), []),
    optional(listSubscriptions({}, ENOUGH), []),
    optional(functionNames(ENOUGH), []),
    optional(listTriggers({}, ENOUGH), []),
    optional(listGroups({}, ENOUGH), []),
    optional(listAlarms({ ActionPrefix: "arn:aws:autoscaling:" }, ENOUGH), []),
    optional(listAlarms({ StateValue: "ALARM" }), []),
  ]);
  return { topics, subscriptions, functions, triggers, groups, scalers, sounding };
}
