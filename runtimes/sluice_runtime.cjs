// The Node.js runtime: loads a function's handler, and calls it for each event that the server sends.
// src/workers/shim_channel.c describes the messages. Every module loaded here lengthens a cold start.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const util = require("node:util");
const redirect = require("./sluice_redirect.cjs");

/** @typedef {(error?: unknown, result?: unknown) => void} Callback */
/** @typedef {(event: unknown, context: object, callback: Callback) => any} Handler */

const [STDOUT_FD, CHANNEL_FD] = [1, 3];
const NEWLINE_WITHIN_EVENT = "\x1e";
const [READY, RESULT, ERROR, INIT_ERROR] = "RVEI";

const env = /** @type {Record<string, string>} */ (process.env);
const { parse, stringify } = JSON;
const inbox = Buffer.allocUnsafe(128 * 1024);
const identity = {
  functionName: env.AWS_LAMBDA_FUNCTION_NAME,
  functionVersion: env.AWS_LAMBDA_FUNCTION_VERSION,
  memoryLimitInMB: env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
  logGroupName: env.AWS_LAMBDA_LOG_GROUP_NAME,
  logStreamName: env.AWS_LAMBDA_LOG_STREAM_NAME,
};

/** @type {string | undefined} */
let requestId;
/** @type {(() => void) | undefined} */
let onLoopDrained;

/** @type {(fd: number, text: string) => void} */
function writeAll(fd, text) {
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length; ) {
    try {
      written += fs.writeSync(fd, bytes, written);
    } catch (/** @type {any} */ error) {
      if (error.code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}

/** @type {(kind: string, body: string) => void} */
function tell(kind, body) {
  writeAll(CHANNEL_FD, kind + String(Buffer.byteLength(body)).padStart(10, "0") + body);
}

/** @type {(level: string, ...parts: unknown[]) => void} */
function log(level, ...parts) {
  const text = util.format(...parts).replaceAll("\n", NEWLINE_WITHIN_EVENT);
  writeAll(STDOUT_FD, `${new Date().toISOString()}\t${requestId}\t${level}\t${text}\n`);
}

/** @type {(name: string, message: string) => Error} */
function runtimeError(name, message) {
  return Object.assign(new Error(message), { name: `Runtime.${name}` });
}

/** @type {(error: unknown) => string} */
function describe(error) {
  if (!(error instanceof Error)) {
    const errorMessage = typeof error === "string" ? error : util.inspect(error);
    return stringify({ errorType: typeof error, errorMessage, trace: [] });
  }
  const isSdkMissing = /Cannot find (module|package) '(aws-sdk|@aws-sdk\/)/.test(error.message);
  const hint = isSdkMissing
    ? "\nRun 'sluice install-sdks' on the server for the usual AWS SDKs, or put this package in the zip."
    : "";
  const trace = String(error.stack).split("\n");
  return stringify({ errorType: error.name, errorMessage: error.message + hint, trace });
}

/** Reports an error after which the process is of no more use.
 * @type {(title: string, error: unknown) => void} */
function die(title, error) {
  const body = describe(error);
  log("ERROR", `${title} \t${body}`);
  tell(INIT_ERROR, body);
  process.exit(1);
}

// Loading the handler.

/** @type {(directory: string) => boolean} */
function holdsEsModules(directory) {
  const manifest = path.join(directory, "package.json");
  if (fs.existsSync(manifest)) return require(manifest).type === "module";
  return directory !== path.dirname(directory) && holdsEsModules(path.dirname(directory));
}

/** @type {(name: string) => any} */
function loadModule(name) {
  const base = path.resolve(env.LAMBDA_TASK_ROOT, name);
  const file = ["", ".js", ".mjs", ".cjs"]
    .map((extension) => base + extension)
    .find((candidate) => fs.statSync(candidate, { throwIfNoEntry: false })?.isFile());
  if (file?.endsWith(".mjs") || (file?.endsWith(".js") && holdsEsModules(path.dirname(file)))) {
    redirect.now();
    return import(require("node:url").pathToFileURL(file).href);
  }
  redirect.whenRequired();
  return require(file ?? require.resolve(fs.existsSync(base) ? base : name, { paths: [env.LAMBDA_TASK_ROOT] }));
}

/** @type {(spec: string) => Promise<Handler>} */
async function loadHandler(spec) {
  const [, name, exportPath] = /^((?:.*\/)?[^./]+)\.([^/]+)$/.exec(spec) ?? [];
  if (!name || spec.includes("..")) throw runtimeError("MalformedHandlerName", `Bad handler '${spec}'`);
  let handler;
  try {
    handler = await loadModule(name);
  } catch (/** @type {any} */ error) {
    if (error instanceof SyntaxError) throw runtimeError("UserCodeSyntaxError", String(error));
    throw /MODULE_NOT_FOUND$/.test(error?.code) ? runtimeError("ImportModuleError", String(error)) : error;
  }
  for (const key of exportPath.split(".")) handler = handler?.[key];
  if (typeof handler === "function") return handler;
  throw runtimeError("HandlerNotFound", `${spec} is ${handler ? "not a function" : "undefined or not exported"}`);
}

// Invoking it.

/** @type {(handler: Handler, head: string[], payload: string) => void} */
function invoke(handler, [, awsRequestId, deadline, invokedFunctionArn, trace, clientContext], payload) {
  let answered = false;
  /** @type {(failed: boolean, outcome: unknown) => void} */
  const answer = (failed, outcome) => {
    if (answered) return;
    let body;
    try {
      body = failed ? describe(outcome) : (stringify(outcome) ?? "null");
    } catch (error) {
      answer(true, new Error(`Unable to stringify response body: ${error}`));
      return;
    }
    answered = true;
    onLoopDrained = undefined;
    if (failed) log("ERROR", `Invoke Error \t${body}`);
    tell(failed ? ERROR : RESULT, body);
    setImmediate(serveNext, handler);
  };
  const succeed = (/** @type {unknown} */ result) => answer(false, result);
  const fail = (/** @type {unknown} */ error) => answer(true, error);
  /** @type {Callback} */
  const done = (error, result) => (error === undefined || error === null ? succeed(result) : fail(error));
  /** @type {Callback} */
  const callback = (error, result) => {
    if (answered) return;
    if (error || !context.callbackWaitsForEmptyEventLoop) done(error, result);
    else onLoopDrained = () => succeed(result);
  };
  const context = {
    ...identity,
    awsRequestId,
    invokedFunctionArn,
    clientContext: clientContext ? parse(Buffer.from(clientContext, "base64").toString()) : undefined,
    callbackWaitsForEmptyEventLoop: true,
    getRemainingTimeInMillis: () => Number(deadline) - Date.now(),
    succeed,
    fail,
    done,
  };

  requestId = awsRequestId;
  env._X_AMZN_TRACE_ID = trace;
  let isPromised = false;
  onLoopDrained = () =>
    isPromised ? fail(runtimeError("NodeJsExit", "The handler's promise can never settle.")) : succeed(null);
  try {
    const returned = handler(parse(payload), context, callback);
    isPromised = typeof returned?.then === "function";
    if (isPromised) returned.then(succeed, fail);
  } catch (error) {
    fail(error);
  }
}

/** @type {(bytes: Buffer, start: number) => number} */
function readMore(bytes, start) {
  return start + (fs.readSync(CHANNEL_FD, bytes, start, bytes.length - start, null) || process.exit());
}

/** Blocks until there is an event, so that as on Amazon no timer runs between invocations. The server sends
 * nothing more until it has an answer.
 * @type {(handler: Handler) => void} */
function serveNext(handler) {
  let [received, start] = [0, 0];
  while (start === 0) {
    received = readMore(inbox, received);
    start = inbox.subarray(0, received).indexOf(0x0a) + 1;
  }
  const head = inbox.toString("latin1", 0, start - 1).split(" ");
  const end = start + Number(head[0]);
  const bytes = end > inbox.length ? Buffer.concat([inbox], end) : inbox;
  while (received < end) received = readMore(bytes, received);
  invoke(handler, head, bytes.toString("utf8", start, end));
}

/** @type {(handler: Handler) => void} */
function serve(handler) {
  tell(READY, "");
  setImmediate(serveNext, handler);
}

// What is queued for a full pipe would otherwise wait for the next invocation.
for (const name of /** @type {const} */ (["stdout", "stderr"])) {
  const open = Object.getOwnPropertyDescriptor(process, name)?.get;
  const get = () => {
    const value = open?.call(process);
    value._handle?.setBlocking(true);
    Object.defineProperty(process, name, { value });
    return value;
  };
  Object.defineProperty(process, name, { get });
}
for (const method of /** @type {const} */ (["log", "info", "debug", "warn", "error", "trace"])) {
  console[method] = log.bind(null, method === "log" ? "INFO" : method.toUpperCase());
}
process.on("beforeExit", () => onLoopDrained?.());
process.on("uncaughtException", (error) => die("Uncaught Exception", error));
process.on("unhandledRejection", (reason) =>
  die("Unhandled Promise Rejection", runtimeError("UnhandledPromiseRejection", String(reason))),
);
loadHandler(env._HANDLER).then(serve, (error) => die("Uncaught Exception", error));
