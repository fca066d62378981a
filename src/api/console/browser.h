/* What a browser's request shows: which page sent it, and its session.
 *
 * A session has two halves. The cookie is random, and out of any script's reach. The ticket, bound to the
 * cookie, comes in a header from the page's own storage. Browsers send a cookie to every port of its host, so
 * a cookie alone would be handed to any other local server that the user visits. */
#pragma once

#include "api/console/ticket.h"
#include "api/gateway.h"

/* Fails unless the request comes from the console's own page. */
MUST_USE bool check_origin(const struct gateway_options *options, const struct http_exchange *x,
                           struct error *error);

MUST_USE bool session_find(struct api *api, const struct http_exchange *x, struct ticket *ticket,
                           struct error *error);
/* Sets the reply's cookie, and returns the ticket for the page to keep. */
struct slice session_begin(struct api *api, struct http_exchange *x, const struct identity *identity);
void session_forget(struct http_exchange *x);
