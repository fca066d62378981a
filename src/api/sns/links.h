/* What subscribers fetch with no key: the certificate, and the links to confirm and to unsubscribe. */
#pragma once

#include "base/call.h"
#include "http/server.h"

/* Responds, now or later, and returns true if the request is for a certificate. */
bool topic_certificate_respond(struct dispatcher *dispatcher, struct http_exchange *x);

/* The action that an unsigned request names, if it has the form of a link; else absent. */
struct slice topic_link_action(const struct http_exchange *x);
