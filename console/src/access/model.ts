import { call, list } from "../lib/api";

export type Kind = "User" | "Role";

export interface Principal {
  name: string;
  Arn: string;
  CreateDate: number;
  Description?: string;
  AssumeRolePolicyDocument?: string;
}

export interface Policy {
  PolicyName: string;
  Arn: string;
  DefaultVersionId: string;
  AttachmentCount?: number;
}

export interface AccessKey {
  AccessKeyId: string;
  SecretAccessKey?: string;
  Status: string;
  CreateDate: number;
}

export const iam = <T = unknown>(action: string, input: object): Promise<T> => call<T>("iam", action, input);
export const pageOf = (kind: Kind): string => `${kind.toLowerCase()}s`;
export const named = (kind: Kind, name: string): Record<string, string> => ({ [`${kind}Name`]: name });
export const isBuiltIn = (arn: string): boolean => arn.startsWith("arn:aws:iam::aws:");
/** IAM sends policies percent-encoded. */
export const documentIn = (encoded = ""): string => decodeURIComponent(encoded);

export async function listPrincipals(kind: Kind): Promise<Principal[]> {
  const found = await list<Principal & Record<string, string>>("iam", `List${kind}s`, `${kind}s`, { MaxItems: 1000 });
  return found.map((principal) => ({ ...principal, name: principal[`${kind}Name`] ?? "" }));
}

export const listPolicies = (): Promise<Policy[]> => list("iam", "ListPolicies", "Policies", { MaxItems: 1000 });

export const listKeys = (UserName: string): Promise<AccessKey[]> =>
  list("iam", "ListAccessKeys", "AccessKeyMetadata", { UserName });

export const attachedPolicies = (kind: Kind, name: string): Promise<{ PolicyName: string; PolicyArn: string }[]> =>
  list("iam", `ListAttached${kind}Policies`, "AttachedPolicies", named(kind, name));

export const inlinePolicies = (kind: Kind, name: string): Promise<string[]> =>
  list("iam", `List${kind}Policies`, "PolicyNames", named(kind, name));

export async function attach(kind: Kind, name: string, policies: string[]): Promise<void> {
  for (const PolicyArn of policies) await iam(`Attach${kind}Policy`, { ...named(kind, name), PolicyArn });
}

/** `trusted` is a service's name, or an ARN. */
export async function createRole(RoleName: string, trusted: string, policies: string[]): Promise<void> {
  const Principal = trusted.startsWith("arn:") ? { AWS: trusted } : { Service: trusted };
  const trust = { Version: "2012-10-17", Statement: [{ Effect: "Allow", Principal, Action: "sts:AssumeRole" }] };
  await iam("CreateRole", { RoleName, AssumeRolePolicyDocument: JSON.stringify(trust) });
  await attach("Role", RoleName, policies);
}

/** IAM deletes only a user or role that has nothing left. */
export async function deletePrincipal(kind: Kind, name: string): Promise<void> {
  const who = named(kind, name);
  for (const { AccessKeyId } of kind === "User" ? await listKeys(name) : [])
    await iam("DeleteAccessKey", { ...who, AccessKeyId });
  for (const { PolicyArn } of await attachedPolicies(kind, name))
    await iam(`Detach${kind}Policy`, { ...who, PolicyArn });
  for (const PolicyName of await inlinePolicies(kind, name)) await iam(`Delete${kind}Policy`, { ...who, PolicyName });
  await iam(`Delete${kind}`, who);
}
