import { arn, call, list } from "../lib/api";

export interface Configuration {
  FunctionName: string;
  FunctionArn: string;
  Runtime: string;
  Handler: string;
  Role: string;
  Description?: string;
  Timeout: number;
  MemorySize: number;
  CodeSize: number;
  CodeSha256: string;
  LastModified: string;
  Environment?: { Variables?: Record<string, string> };
  DeadLetterConfig?: { TargetArn?: string };
  LoggingConfig?: { LogGroup?: string };
}

export interface Details {
  Configuration: Configuration;
  Concurrency?: { ReservedConcurrentExecutions: number };
}

export interface Trigger {
  UUID: string;
  EventSourceArn: string;
  FunctionArn: string;
  State: string;

  BatchSize: number;
  MaximumBatchingWindowInSeconds?: number;
  FunctionResponseTypes?: string[];
  ScalingConfig?: { MaximumConcurrency?: number };
  FilterCriteria?: { Filters?: { Pattern: string }[] };
}

export const lambda = <T = unknown>(action: string, FunctionName: string, input = {}): Promise<T> =>
  call<T>("lambda", action, { FunctionName, ...input });
export const functionArn = (name: string): string => arn("lambda", `function:${name}`);
export const listFunctions = (enough?: number): Promise<Configuration[]> =>
  list("lambda", "ListFunctions", "Functions", {}, enough);
export const functionNames = async (enough?: number): Promise<string[]> =>
  (await listFunctions(enough)).map((f) => f.FunctionName);
export const listTriggers = (only = {}, enough?: number): Promise<Trigger[]> =>
  list("lambda", "ListEventSourceMappings", "EventSourceMappings", only, enough);
