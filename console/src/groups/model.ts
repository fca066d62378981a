import { call, list } from "../lib/api";
import type { Metric, Query } from "../lib/metrics";

export interface Group {
  AutoScalingGroupName: string;
  MinSize: number;
  MaxSize: number;
  DesiredCapacity: number;
  DefaultCooldown: number;
  /** Set if it is disabled. */
  Status?: string;
  Follow?: { Queue: string; BacklogPerWorker?: number; MaxAge?: number };
  Instances?: { InstanceId: string; LifecycleState: string; HealthStatus: string }[];
}

export interface Step {
  MetricIntervalLowerBound?: number;
  MetricIntervalUpperBound?: number;
  ScalingAdjustment: number;
}

export interface ScalingPolicy {
  AutoScalingGroupName: string;
  PolicyName: string;
  PolicyARN: string;
  PolicyType: string;
  AdjustmentType?: string;
  ScalingAdjustment?: number;
  MinAdjustmentMagnitude?: number;
  Cooldown?: number;
  EstimatedInstanceWarmup?: number;
  Enabled?: boolean;
  StepAdjustments?: Step[];
  Alarms?: { AlarmName: string }[];
  TargetTrackingConfiguration?: {
    TargetValue: number;
    DisableScaleIn?: boolean;
    CustomizedMetricSpecification?: Partial<Metric> & { Metrics?: Query[] };
  };
}

export const scaling = <T = unknown>(action: string, AutoScalingGroupName: string, input = {}): Promise<T> =>
  call<T>("autoscaling", action, { AutoScalingGroupName, ...input });

export const listGroups = (only = {}, enough?: number): Promise<Group[]> =>
  list("autoscaling", "DescribeAutoScalingGroups", "AutoScalingGroups", { MaxRecords: 100, ...only }, enough);
export const groupNames = async (): Promise<string[]> => (await listGroups()).map((g) => g.AutoScalingGroupName);
export const workersOf = (g: Group): number => g.Instances?.filter((i) => i.LifecycleState === "InService").length ?? 0;

export const listScalingPolicies = (AutoScalingGroupName?: string): Promise<ScalingPolicy[]> =>
  list("autoscaling", "DescribePolicies", "ScalingPolicies", { AutoScalingGroupName });
