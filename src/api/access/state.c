#include "api/access/state.h"

#include <stdatomic.h>

/* Strangers choose what is looked up, so this bounds what a thread holds. */
enum { MEMOS_MAX = 4096, NAME_BYTES_MAX = MIB };

/* All that was learnt from one version of the catalog. */
struct era {
    _Atomic size_t holders;
    uint64_t version;
    size_t name_bytes;
    struct table memos;
    struct recent_verdict *verdicts;
    struct arena arena;
};

struct memory {
    struct memory *next;
    struct executor *executor;
    struct era *era;
    struct buffer name;
};

struct named_memo {
    struct memo memo;
    struct slice name;
    struct table_link link;
};

static void release(void *held) {
    struct era *era = held;
    if (!era || --era->holders > 0) return;
    table_free(&era->memos);
    arena_free(&era->arena);
    free(era);
}

struct access *access_new(const struct api_options *server) {
    struct access *access = NEW(struct access);
    access->server = server;
    random_bytes(access->hash_key, HASH_KEY_LEN);
    pthread_mutex_init(&access->loans_lock, NULL);
    return access;
}

void access_free(struct access *access) {
    for (struct memory *m = access->memories, *next; m; m = next) {
        next = m->next;
        release(m->era);
        buffer_free(&m->name);
        free(m);
    }
    loans_free(access);
    pthread_mutex_destroy(&access->loans_lock);
    free(access);
}

static struct memory *memory_of(struct access *access, struct executor *executor) {
    for (struct memory *m = access->memories; m; m = m->next)
        if (m->executor == executor) return m;
    struct memory *m = NEW(struct memory);
    *m = (struct memory){access->memories, executor};
    while (!atomic_compare_exchange_weak(&access->memories, &m->next, m)) continue;
    return m;
}

static struct era *current_era(struct access *access, struct memory *m) {
    uint64_t version = catalog_version(access->server->broker) + access->withdrawals;
    struct era *era = m->era;
    if (era && era->version == version && era->memos.count < MEMOS_MAX && era->name_bytes < NAME_BYTES_MAX)
        return era;
    release(era);
    m->era = NEW(struct era);
    m->era->holders = 1;
    m->era->version = version;
    return m->era;
}

struct memo *memo_of(struct access *access, struct executor *executor, struct arena *holder,
                     const struct slice *parts, size_t count) {
    struct memory *m = memory_of(access, executor);
    struct era *era = current_era(access, m);
    era->holders++;
    arena_defer(holder, release, era);

    m->name.len = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t len = (uint32_t)parts[i].len;
        buffer_add(&m->name, slice_at(&len, sizeof len));
        buffer_add(&m->name, parts[i]);
    }
    struct slice name = buffer_slice(&m->name);
    uint64_t hash = keyed_hash(access->hash_key, name);
    for (struct table_link *link = table_find(&era->memos, hash); link; link = table_find_next(link)) {
        struct named_memo *kept = CONTAINER_OF(link, struct named_memo, link);
        if (slice_equal(kept->name, name)) return &kept->memo;
    }
    struct named_memo *fresh = ARENA_NEW(&era->arena, struct named_memo);
    *fresh = (struct named_memo){{NULL, &era->arena, &era->verdicts}, arena_copy(&era->arena, name)};
    table_add(&era->memos, &fresh->link, hash);
    era->name_bytes += name.len;
    return &fresh->memo;
}
