/* Which server a command talks to, and as whom. There is no built-in endpoint, so never Amazon unless named.
 */
#pragma once

#include "cli/keys.h"

/* As given by flag; NULL where nothing was. */
struct server_choice {
    const char *endpoint, *profile, *region;
};

struct server_access {
    const char *endpoint, *region;
    struct access_key key;
    const char *session_token; /* may be NULL */
    const char *ca_bundle;     /* NULL for the system's authorities */
};

/* docs/cli.md gives the order in which flags, variables, the credentials file and the local server count. */
MUST_USE bool server_access_find(struct arena *a, struct server_choice choice, struct server_access *access,
                                 struct error *error);
