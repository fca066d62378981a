/* An entry is a random salt and a box, whose key comes from the salt, the stream and the subject. */
#include "cluster/history_stream.h"

#include <uv.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "cluster/fitness.h"

enum {
    SALT_LEN = 16,
    SEAL_OVERHEAD = SALT_LEN + BOX_OVERHEAD,
    ENTRY_BYTES_MAX = 256 * KIB, /* so that NATS's links and disks are soon free for a journal again */
    REQUEST_MS = 1000,           /* a handover may have to wait for one */
    STALLED_MS = 1000,
    POLL_MS = 20,
};

static const char *const FILES[] = {"metrics", "logs"};

struct connection {
    struct nats_options options;
    struct nats *nats;
};

struct history_stream {
    struct archive_store store;
    const struct shard *home;
    struct connection *connection;
    struct stream stream;
    enum archive_subject subject; /* of the staged entry */
    struct buffer staged;
};

static struct history_stream *history_of(struct archive_store *store) {
    return CONTAINER_OF(store, struct history_stream, store);
}

static void derive_key(const struct history_stream *h, enum archive_subject subject, const char *salt,
                       uint8_t key[KEY_LEN]) {
    struct buffer purpose = {0};
    buffer_printf(&purpose, "history %s %d ", h->stream.history, (int)subject);
    buffer_add(&purpose, slice_at(salt, SALT_LEN));
    hmac_sign(&h->home->key, buffer_slice(&purpose), key);
    buffer_free(&purpose);
}

static void stage(struct archive_store *store, enum archive_subject subject, struct slice bytes) {
    struct history_stream *h = history_of(store);
    uint8_t key[KEY_LEN];
    buffer_free(&h->staged);
    char *salt = buffer_room(&h->staged, bytes.len + SEAL_OVERHEAD);
    random_bytes(salt, SALT_LEN);
    derive_key(h, subject, salt, key);
    box_seal(key, NO_SLICE, bytes, salt + SALT_LEN);
    h->staged.len = bytes.len + SEAL_OVERHEAD;
    h->subject = subject;
}

static bool is_deleted(const struct history_stream *h) {
    struct arena a = {0};
    struct error ignored;
    const struct value *info = stream_describe(&h->stream, &a, &ignored);
    bool deleted = info && !value_has_members(info);
    arena_free(&a);
    return deleted;
}

static enum settling settle(struct archive_store *store, struct error *error) {
    struct history_stream *h = history_of(store);
    if (!h->staged.len) return SETTLED;
    int64_t began_ms = system_steady_ms();
    enum append_result result =
        stream_append(&h->stream, &store->sequence, h->subject, buffer_slice(&h->staged), error);
    if (result == APPEND_DURABLE) {
        buffer_free(&h->staged);
        return SETTLED;
    }
    /* NATS says at once that nobody takes the subject. */
    bool was_prompt = system_steady_ms() - began_ms < REQUEST_MS / 2;
    return result == APPEND_FENCED || (was_prompt && is_deleted(h)) ? SETTLING_FENCED : SETTLING_FAILED;
}

static bool create(const struct stream *stream, struct arena *a, struct error *error) {
    return stream_create(stream, a, value_new(a, VALUE_OBJECT), error);
}

static bool find_end(struct history_stream *h, struct arena *a, struct error *error) {
    const struct value *info = stream_describe(&h->stream, a, error);
    h->store.sequence = (uint64_t)value_int(value_get(info, "state"), "last_seq", 0);
    if (!info) return false;
    return value_has_members(info) ? check_stream(value_get(info, "config"), error)
                                   : create(&h->stream, a, error);
}

static bool check_ownership(const struct history_stream *h, struct arena *a, struct error *error) {
    const struct stream journal = {h->stream.nats, h->stream.name, h->home->stream.shard};
    struct stream_entry entry;
    struct lease lease;
    return stream_last_of(&journal, a, STREAM_LEASES, &entry, error) &&
           ((lease_decode(h->home, entry.bytes, &lease) && lease.run == h->home->run && !lease.released) ||
            refuse(error, &ERROR_INTERNAL, "another node has taken over"));
}

/* The order matters. A successor that claimed before the end was read has its lease seen, and one that claims
 * later either fences this claim or follows it. */
static bool claim(struct archive_store *store, struct error *error) {
    struct history_stream *h = history_of(store);
    struct connection *c = h->connection;
    if (!c->nats && !(c->nats = nats_connect(&c->options, error))) return false;
    h->stream.nats = c->nats;
    store->entry_max = MIN(stream_entry_max(&h->stream), ENTRY_BYTES_MAX) - SEAL_OVERHEAD;
    struct arena a = {0};
    bool may = find_end(h, &a, error) && check_ownership(h, &a, error);
    arena_free(&a);
    if (may) stage(store, ARCHIVE_CHANGES, S(""));
    return may && settle(store, error) == SETTLED;
}

struct reading {
    const struct history_stream *history;
    enum archive_subject subject;
    uint64_t sequence;
    bool (*take)(void *, struct slice);
    void *context;
    bool ended;
};

/* What does not open is passed over, like any other entry that NATS has lost. */
static bool take_entry(void *reading, const struct stream_entry *entry) {
    struct reading *r = reading;
    r->sequence = entry->sequence;
    if (entry->bytes.len < SEAL_OVERHEAD) return true;
    uint8_t key[KEY_LEN];
    char *plain = allocate(entry->bytes.len);
    derive_key(r->history, r->subject, entry->bytes.ptr, key);
    r->ended = box_open(key, NO_SLICE, slice_skip(entry->bytes, SALT_LEN), plain) &&
               !r->take(r->context, slice_at(plain, entry->bytes.len - SEAL_OVERHEAD));
    free(plain);
    return !r->ended;
}

/* Any replica may answer a read, so only the leader can say where it ends. */
static bool read_entries(struct archive_store *store, enum archive_subject subject, uint64_t after,
                         bool (*take)(void *, struct slice), void *context, struct error *error) {
    struct history_stream *h = history_of(store);
    struct reading r = {h, subject, after, take, context};
    struct arena a = {0};
    struct stream_entry last;
    bool ok = stream_last_of(&h->stream, &a, subject, &last, error), more;
    arena_free(&a);
    for (int stalled_ms = 0; ok && !r.ended && r.sequence < last.sequence;) {
        uint64_t before = r.sequence;
        ok = stream_read(&h->stream, subject, before + 1, take_entry, &r, &more, error);
        stalled_ms = r.sequence > before ? 0 : stalled_ms + POLL_MS;
        if (!ok || !stalled_ms) continue;
        nats_distrust(h->stream.nats);
        uv_sleep(POLL_MS);
        ok = stalled_ms < STALLED_MS || refuse(error, &ERROR_UNAVAILABLE, "the stream's replicas are behind");
    }
    return ok;
}

static bool purge(struct archive_store *store, enum archive_subject subject, uint64_t last,
                  struct error *error) {
    return stream_purge(&history_of(store)->stream, subject == ARCHIVE_ALL ? STREAM_ALL : subject, last + 1,
                        error);
}

bool history_streams_create(const struct shard *home, struct arena *a, struct error *error) {
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        if (!create(&(struct stream){home->stream.nats, home->stream.name, .history = FILES[i]}, a, error))
            return false;
    return true;
}

static void disconnect(void *connection) {
    struct connection *c = connection;
    if (c->nats) nats_close(c->nats);
}

static void free_buffer(void *buffer) { buffer_free(buffer); }

const struct archive_stores *history_streams_open(struct arena *a, const struct shard *home,
                                                  const struct nats_options *nats, int64_t room_bytes) {
    struct connection *c = ARENA_NEW(a, struct connection);
    c->options = *nats;
    c->options.timeout_ms = REQUEST_MS;
    arena_defer(a, disconnect, c);
    struct history_stream *h = ARENA_ARRAY(a, struct history_stream, COUNT_OF(FILES));
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        h[i] = (struct history_stream){
            {claim, stage, settle, read_entries, purge, room_bytes / (int64_t)COUNT_OF(FILES)},
            home,
            c,
            {.name = home->stream.name, .history = FILES[i]}};
        arena_defer(a, free_buffer, &h[i].staged);
    }
    struct archive_stores *stores = ARENA_NEW(a, struct archive_stores);
    *stores = (struct archive_stores){&h[0].store, &h[1].store};
    return stores;
}
