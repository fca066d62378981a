/* The console's server side: its files, and the routes under /console/ by which its page makes calls. */
#pragma once

#include "api/action.h"
#include "api/gateway.h"

/* CreateSignInLink, and the record of spent tickets. */
extern const struct service CONSOLE_SERVICE;

/* Answers a request for one of the console's files, and says whether it was one. Needs no broker. */
bool console_file_respond(struct http_exchange *x);

bool console_takes(const struct http_exchange *x);
/* For a request that it takes. `begun` has the arena, the endpoint and what is known of the client. */
void console_handle(const struct gateway_options *options, struct http_exchange *x, const struct call *begun);
/* `options` is NULL on a cluster's standby, which cannot tell who calls. */
size_t console_body_limit(const struct gateway_options *options, struct http_exchange *x);

/* What to put after the server's URL for a link that signs a browser in as `identity`, once. */
struct slice console_link_path(struct api *api, struct arena *a, struct executor *executor,
                               const struct identity *identity);
