/* The paths that are not part of an AWS API. */
#pragma once

#include "http/server.h"

/* Responds and returns true if the request is for one of them. */
bool plain_route_respond(struct http_exchange *x);
bool is_plain_route(const struct http_exchange *x);
