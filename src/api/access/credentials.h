/* Temporary credentials are stored nowhere: the token is the identity, encrypted and bound to the key's id,
 * and the secret is derived from that id. */
#pragma once

#include "api/access.h"

/* They work, across restarts too, until identity->expires_ms. */
struct credentials credentials_issue(struct broker *b, struct arena *a, const struct identity *identity);
/* Fails if the identity has expired or lapsed. */
MUST_USE bool check_still_valid(const struct api_options *server, const struct identity *identity,
                                bool lapsed, struct error *error);
