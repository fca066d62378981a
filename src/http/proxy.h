/* What trusted proxies say about the client behind them. */
#pragma once

#include "http/server.h"

bool proxy_is_trusted(const struct trusted_proxies *proxies, const struct in6_addr *address);
/* For a request that came from a trusted proxy: rewrites its `client_address`, `https` and `secure`.
 * False if Forwarded and X-Forwarded-For name different clients: a proxy wrote one, and the client the other.
 */
MUST_USE bool proxy_read_headers(const struct trusted_proxies *proxies, struct http_exchange *x);
