// Sends to Sluice the requests that a JavaScript SDK aims at Amazon. Both SDKs dial the host of a queue URL
// whatever their endpoint is, and version 2 ignores AWS_ENDPOINT_URL. Wrapping http and https, rather than the
// SDKs, also covers one that is bundled into the function's own file.
"use strict";

const AMAZON = /\.(amazonaws\.com(\.cn)?|api\.aws)\.?$/i;
const SERVED = /(^|\.)(sqs|queue|sns|lambda|logs|monitoring|autoscaling|iam|sts)(-fips)?\./i;
const { AWS_ACCESS_KEY_ID: ownKey = "", AWS_ENDPOINT_URL: endpoint = "" } = process.env;

/** Amazon would refuse the function's own key, and only after it had seen the request.
 * @type {(options: import("node:http").RequestOptions) => boolean} */
function isForSluice({ hostname, host, headers }) {
  const name = hostname ?? host ?? "";
  return (
    AMAZON.test(name) &&
    (SERVED.test(name) || Object.values(headers ?? {}).some((value) => String(value).includes(ownKey)))
  );
}

let isInstalled = false;

function now() {
  if (isInstalled) return;
  isInstalled = true;
  const http = require("node:http");
  const { urlToHttpOptions } = require("node:url");
  const sluice = new URL(endpoint);
  const { hostname, port } = urlToHttpOptions(sluice);
  const plainRequest = http.request;

  for (const client of /** @type {any[]} */ ([http, require("node:https")])) {
    const original = client.request;
    client.request = (/** @type {any[]} */ ...given) => {
      const rest = [...given];
      const url = typeof rest[0] === "string" || rest[0] instanceof URL ? new URL(rest.shift()) : undefined;
      const options = { ...(url && urlToHttpOptions(url)), ...(typeof rest[0] === "object" && rest.shift()) };
      if (!isForSluice(options)) return original(...given);
      // Host is signed, so it stays. The server makes queue URLs from the other header instead.
      const headers = { host: options.hostname ?? options.host, ...options.headers, "x-sluice-host": sluice.host };
      const { method, path, timeout, signal } = options;
      return plainRequest({ hostname, port, method, path, headers, timeout, signal }, rest[0]);
    };
    client.get = (/** @type {any[]} */ ...given) => client.request(...given).end();
  }
  require("node:module").syncBuiltinESMExports();
}

/** Loading https would add a third to the cold start of a function that has no use for it. */
function whenRequired() {
  const everyModule = Object.getPrototypeOf(module);
  const original = everyModule.require;
  everyModule.require = function (/** @type {string} */ name) {
    if (/^(node:)?https?$/.test(name)) now();
    return original.call(this, name);
  };
}

module.exports = { now, whenRequired };
