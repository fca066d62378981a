#include "api/access/repeats.h"

#include <inttypes.h>
#include <pthread.h>

#include "base/crypto.h"
#include "base/list.h"
#include "base/log.h"
#include "base/table.h"

enum { QUIET_MS = 10 * 1000 };

struct denial {
    struct table_link by_facts;
    struct link by_age;
    int64_t logged_ms, repeated;
    size_t len;
    char facts[];
};

struct repeats {
    pthread_mutex_t lock;
    uint8_t hash_key[HASH_KEY_LEN];
    struct table by_facts;
    struct list by_age;
};

struct repeats *repeats_new(void) {
    struct repeats *repeats = NEW(struct repeats);
    pthread_mutex_init(&repeats->lock, NULL);
    random_bytes(repeats->hash_key, HASH_KEY_LEN);
    return repeats;
}

static void sum_up_until(struct repeats *repeats, int64_t logged_ms) {
    LIST_EACH(link, &repeats->by_age) {
        struct denial *d = CONTAINER_OF(link, struct denial, by_age);
        if (d->logged_ms > logged_ms) return;
        if (d->repeated)
            log_line("audit", "denied %.*s,\"times\":%" PRId64 "}", (int)d->len, d->facts, d->repeated);
        table_remove(&repeats->by_facts, &d->by_facts);
        list_remove(&repeats->by_age, link);
        free(d);
    }
}

void repeats_free(struct repeats *repeats) {
    sum_up_until(repeats, INT64_MAX);
    table_free(&repeats->by_facts);
    pthread_mutex_destroy(&repeats->lock);
    free(repeats);
}

static struct denial *find(const struct repeats *repeats, struct slice facts, uint64_t hash) {
    for (struct table_link *link = table_find(&repeats->by_facts, hash); link; link = table_find_next(link)) {
        struct denial *d = CONTAINER_OF(link, struct denial, by_facts);
        if (slice_equal(slice_at(d->facts, d->len), facts)) return d;
    }
    return NULL;
}

void repeats_log_denial(struct repeats *repeats, struct slice facts, int64_t now_ms) {
    uint64_t hash = keyed_hash(repeats->hash_key, facts);
    pthread_mutex_lock(&repeats->lock);
    sum_up_until(repeats, now_ms - QUIET_MS);
    struct denial *d = find(repeats, facts, hash);
    if (d) {
        d->repeated++;
    } else {
        d = allocate(sizeof *d + facts.len);
        *d = (struct denial){.logged_ms = now_ms, .len = facts.len};
        memcpy(d->facts, facts.ptr, facts.len);
        table_add(&repeats->by_facts, &d->by_facts, hash);
        list_push(&repeats->by_age, &d->by_age);
        log_line("audit", "denied %.*s}", SLICE_ARG(facts));
    }
    pthread_mutex_unlock(&repeats->lock);
}
