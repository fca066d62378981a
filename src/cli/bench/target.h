/* The server under load: where it is, and how to sign for it. */
#pragma once

#include <sys/socket.h>

#include "cli/bench/plan.h"
#include "cli/keys.h"
#include "http/tls.h"

struct target {
    const char *endpoint, *authority; /* the URL, and its HOST:PORT */
    const char *host;
    struct tls *tls; /* NULL unless it is https */
    bool redis;
    struct sockaddr_storage address;
    struct access_key key;
    const char *region, *session_token; /* the token may be NULL */
};

/* With a NULL endpoint it is this user's running server. There is no other default, so never Amazon. */
MUST_USE bool target_find(struct arena *a, const char *endpoint, struct target *target, struct error *error);
