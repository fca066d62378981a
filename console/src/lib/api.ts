// The page's one way to the server: its session, and calls to any service's actions.
import { Atom } from "./atom";
import { setClock } from "./clock";

export type Service = "sqs" | "sns" | "lambda" | "iam" | "logs" | "monitoring" | "autoscaling";

export interface Session {
  Arn: string;
  Account: string;
  Region: string;
  Version: string;
  NoAuth: boolean;
  Clustered: boolean;
}

/** Undefined until it is known, and null while nobody is signed in. */
export const session = new Atom<Session | null | undefined>(undefined);
/** Why the server cannot be asked at the moment. */
export const outage = new Atom("");

export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly status = 0,
  ) {
    super(message);
  }
}

const TICKET_KEY = "sluice-ticket";
const SESSION_ENDED = ["SignedOut", "InvalidClientTokenId", "ExpiredToken"];

async function post<T>(route: string, input: object, signal?: AbortSignal): Promise<T> {
  let response: Response, body: { __type?: string; message?: string; Message?: string };
  try {
    response = await fetch(`/console/${route}`, {
      method: "POST",
      // With this type, refusals that come before the console's routes are JSON too.
      headers: {
        "Content-Type": "application/x-amz-json-1.0",
        "X-Sluice-Console": localStorage.getItem(TICKET_KEY) ?? "none",
      },
      body: JSON.stringify(input),
      signal,
    });
    setClock(response.headers.get("Date"));
    body = (await response.json()) as typeof body;
  } catch (cause) {
    if (signal?.aborted) throw cause;
    outage.set("The server cannot be reached.");
    throw new ApiError("Unreachable", outage.value);
  }
  const message = body.message ?? body.Message ?? "";
  outage.set(response.status === 503 && /^The (cluster|shard)/.test(message) ? message.replace(" Try again.", "") : "");
  if (response.ok) return body as T;
  const code = body.__type?.split("#").pop() ?? "";
  if (SESSION_ENDED.includes(code) && route !== "sign-in") session.set(null);
  throw new ApiError(code, message || code, response.status);
}

const DENIAL_KEPT_MS = 60_000;
const denials = new Map<string, { error: ApiError; until: number }>();
export const forgetDenials = (): void => denials.clear();
session.watch(forgetDenials);
addEventListener("hashchange", forgetDenials);

/** Each denial is a line in the audit log, so a denied read is not sent again at every refresh. */
export async function call<T = unknown>(
  service: Service,
  action: string,
  input = {},
  signal?: AbortSignal,
): Promise<T> {
  const route = `call/${service}/${action}`;
  if (!/^(Browse|Describe|Filter|Get|List)/.test(action)) return post(route, input, signal);
  const question = route + JSON.stringify({ ...input, StartTime: 0, EndTime: 0, startTime: 0 });
  const denial = denials.get(question);
  if (denial && denial.until > Date.now()) throw denial.error;
  try {
    return await post(route, input, signal);
  } catch (error) {
    if (error instanceof ApiError && (error.status === 403 || error.code.startsWith("AccessDenied")))
      denials.set(question, { error, until: Date.now() + DENIAL_KEPT_MS });
    throw error;
  }
}

/** The items of a paged list: all, or the pages up to the one that makes `enough`. */
export async function list<T>(
  service: Service,
  action: string,
  member: string,
  input = {},
  enough = Infinity,
): Promise<T[]> {
  const asked = { iam: "Marker", lambda: "Marker", logs: "nextToken" }[service as string] ?? "NextToken";
  const given = service === "lambda" ? "NextMarker" : asked;
  let items: T[] = [];
  let token: unknown;
  do {
    const page = await call<Record<string, unknown>>(service, action, { ...input, [asked]: token });
    items = items.concat((page[member] ?? []) as T[]);
    token = page[given];
  } while (token && items.length < enough);
  return items;
}

/** For what only adds to a page: a refusal gives `otherwise`, but an outage is still an error. */
export async function optional<T, U>(asked: Promise<T>, otherwise: U): Promise<T | U> {
  try {
    return await asked;
  } catch (error) {
    if (error instanceof ApiError && error.status >= 400 && error.status < 500) return otherwise;
    throw error;
  }
}

export async function loadSession(): Promise<void> {
  session.set(await post<Session>("session", {}));
}

export async function signIn(proof: object): Promise<void> {
  localStorage.setItem(TICKET_KEY, (await post<{ Ticket: string }>("sign-in", proof)).Ticket);
  await loadSession();
}

export async function signOut(): Promise<void> {
  await post("sign-out", {});
  localStorage.removeItem(TICKET_KEY);
  session.set(null);
}

export function arn(service: string, resource: string): string {
  return `arn:aws:${service}:${service === "iam" ? "" : session.value?.Region}:${session.value?.Account}:${resource}`;
}

/** What follows the last colon or slash. */
export const nameIn = (text: string): string => text.split(/[:/]/).pop() ?? "";
export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
