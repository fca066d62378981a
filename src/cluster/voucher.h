/* How nodes know each other. A forwarded request bears a voucher for what only the first node saw of its
 * client, and the reply bears a receipt for that voucher. Both need the cluster's key. */
#pragma once

#include "base/crypto.h"
#include "http/server.h"

#define VOUCHER_HEADER S("x-sluice-forwarded")
#define RECEIPT_HEADER S("x-sluice-receipt")

struct slice voucher_write(const struct hmac_key *key, struct arena *a, const struct http_exchange *x);
/* If a node made it for this very request, puts the client that it tells of in place of that node. */
MUST_USE bool voucher_accept(const struct hmac_key *key, struct slice voucher, struct http_exchange *x);

/* `taken` is false if the node is not the owner, and did nothing. */
struct slice receipt_write(const struct hmac_key *key, struct arena *a, struct slice voucher, bool taken);
