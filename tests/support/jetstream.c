#include "support/jetstream.h"

#include <inttypes.h>
#include <uv.h>

#include "base/clock.h"
#include "cluster/follower.h"
#include "cluster/owner.h"
#include "support/test.h"

enum { PATIENCE_MS = 60 * 1000, PAUSE_MS = 20, REQUEST_MS = 2000, LEASE_MS = 2 * PATIENCE_MS };

struct jetstream {
    struct arena arena;
    struct shard shard;
    uint32_t segment_bytes;
    struct owner *owner, *deposed;
};

bool jetstream_is_given(void) { return getenv("TEST_NATS_URLS"); }

static void pause_unless_overdue(int64_t began_ms, const struct error *error) {
    if (system_steady_ms() - began_ms > PATIENCE_MS) fail_msg("JetStream: %s", error->message);
    uv_sleep(PAUSE_MS);
}

struct nats *jetstream_connect(void) {
    struct nats_options options = {getenv("TEST_NATS_URLS"),
                                   {getenv("SLUICE_NATS_USER"), getenv("SLUICE_NATS_PASSWORD")},
                                   .timeout_ms = REQUEST_MS};
    struct nats *nats;
    struct error error;
    int64_t began_ms = system_steady_ms();
    while (!(nats = nats_connect(&options, &error))) pause_unless_overdue(began_ms, &error);
    return nats;
}

struct jetstream *jetstream_new(uint32_t segment_bytes) {
    if (!jetstream_is_given()) return NULL;
    struct jetstream *js = NEW(struct jetstream);
    struct arena *a = &js->arena;
    struct stream *stream = &js->shard.stream;
    js->segment_bytes = segment_bytes;
    js->shard = (struct shard){.url = "http://127.0.0.1:1", .lease_ms = LEASE_MS};
    hmac_prepare(&js->shard.key, S("made up"));
    random_bytes(&js->shard.run, sizeof js->shard.run);
    stream->nats = jetstream_connect();
    stream->name = arena_printf(a, "journal%" PRIx64, js->shard.run).ptr;

    struct error error;
    int64_t began_ms = system_steady_ms();
    while (!stream_create(stream, a, value_new(a, VALUE_OBJECT), &error))
        pause_unless_overdue(began_ms, &error);
    return js;
}

void jetstream_free(struct jetstream *js) {
    if (!js) return;
    struct error ignored;
    const struct stream *stream = &js->shard.stream;
    struct nats_request deletion = {arena_printf(&js->arena, "$JS.API.STREAM.DELETE.%s-0", stream->name).ptr};
    nats_ask(stream->nats, &js->arena, &deletion, &ignored);
    if (js->owner) owner_free(js->owner);
    if (js->deposed) owner_free(js->deposed);
    nats_close(stream->nats);
    arena_free(&js->arena);
    free(js);
}

const struct shard *jetstream_shard(const struct jetstream *js) { return &js->shard; }

void jetstream_purge(struct jetstream *js) {
    if (js->owner) owner_purge(js->owner, 0);
}

/* A replica that is behind makes the claim fail at the fence, and then there is more to follow. */
static bool follow_and_claim(struct follower *f, struct owner *owner, struct error *error) {
    for (int64_t began_ms = system_steady_ms();;) {
        enum follow_result result = follower_step(f, error);
        if (result == FOLLOW_BEHIND) continue;
        if (result == FOLLOW_CAUGHT_UP && owner_claim(owner, f->sequence, f->end, error)) return true;
        if (error->kind != &ERROR_UNAVAILABLE) return false;
        pause_unless_overdue(began_ms, error);
    }
}

struct replica *jetstream_take_over(struct jetstream *js, struct disk *disk, struct error *error) {
    jetstream_purge(js);
    if (js->deposed) owner_free(js->deposed);
    js->deposed = js->owner;
    js->shard.run++;
    js->owner = owner_new(&js->shard);

    struct follower f = {&js->shard, disk, .segment_bytes = js->segment_bytes};
    bool claimed = follow_and_claim(&f, js->owner, error);
    if (claimed) assert_int_equal(copy_end(f.copy), f.end);
    follower_close(&f);
    return claimed ? owner_replica(js->owner) : NULL;
}

static void note_name(void *names, const char *name) { buffer_add(names, slice_at(name, strlen(name) + 1)); }

void jetstream_lose_copy(struct disk *disk) {
    struct buffer names = {0};
    assert_int_equal(disk->list(disk, note_name, &names), 0);
    for (size_t at = 0; at < names.len; at += strlen(names.ptr + at) + 1)
        assert_int_equal(disk->remove(disk, names.ptr + at), 0);
    assert_int_equal(disk->sync_directory(disk), 0);
    buffer_free(&names);
}
