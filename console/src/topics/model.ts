import { arn, call, list, nameIn } from "../lib/api";
import type { Attributes } from "../queues/model";

export interface Subscription {
  SubscriptionArn: string;
  TopicArn: string;
  Protocol: string;
  Endpoint: string;
}

export interface SubscriptionStatus extends Omit<Subscription, "TopicArn"> {
  Status: string;
  PendingDeliveries?: number;
  FailedDeliveries?: number;
  DeadLettered?: number;
  LastFailureReason?: string;
  LastFailureTimestamp?: number;
}

export const sns = <T = unknown>(action: string, topic: string, input = {}): Promise<T> =>
  call<T>("sns", action, { TopicArn: arn("sns", topic), ...input });

export async function topicNames(enough?: number): Promise<string[]> {
  return (await list<{ TopicArn: string }>("sns", "ListTopics", "Topics", {}, enough)).map((topic) =>
    nameIn(topic.TopicArn),
  );
}

export const listSubscriptions = (only = {}, enough?: number): Promise<Subscription[]> =>
  list("sns", "ListSubscriptions", "Subscriptions", only, enough);

export const listStatuses = (topic: string): Promise<SubscriptionStatus[]> =>
  list("sns", "ListSubscriptionStatuses", "Subscriptions", { TopicArn: arn("sns", topic), MaxResults: 1000 });

export async function subscriptionAttributes(SubscriptionArn: string): Promise<Attributes> {
  return (await call<{ Attributes: Attributes }>("sns", "GetSubscriptionAttributes", { SubscriptionArn })).Attributes;
}
