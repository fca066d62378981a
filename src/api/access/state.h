/* What access control keeps between calls. Each thread remembers the keys and rights that it has looked up,
 * and forgets them all when the catalog changes: so calls take no lock, and a change holds from the next one.
 */
#pragma once

#include <pthread.h>

#include "api/access/guard.h"
#include "base/table.h"

struct access {
    const struct api_options *server;
    struct memory *_Atomic memories; /* one for each executor */
    uint8_t hash_key[HASH_KEY_LEN];

    pthread_mutex_t loans_lock;
    struct table loans; /* the keys that access_lend has out */
    _Atomic uint64_t withdrawals;
};

/* Where one thing is remembered. `thing` is NULL until it is set, and is to be made in `arena`. */
struct memo {
    const void *thing;
    struct arena *arena;
    struct recent_verdict **verdicts; /* shared by the memos that are forgotten together */
};

/* The memo that these parts name, on the executor's thread. It lives as long as `holder`. */
struct memo *memo_of(struct access *access, struct executor *executor, struct arena *holder,
                     const struct slice *parts, size_t count);

void loans_free(struct access *access);
