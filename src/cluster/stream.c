#include "cluster/stream.h"

#include <inttypes.h>

#include "base/encoding.h"
#include "base/json.h"

enum {
    HEADERS_BYTES = 4 * KIB, /* ours, and those that a read adds */
    READ_ENTRIES_MAX = 1000,
    READ_BYTES_MAX = 4 * MIB,

    /* JetStream's error codes. */
    NO_SUITABLE_PEERS = 10005,
    TEMPORARILY_UNAVAILABLE = 10008,
    NO_MESSAGE_FOUND = 10037,
    NAME_IN_USE = 10058,
    STREAM_NOT_FOUND = 10059,
    WRONG_LAST_SEQUENCE = 10071,
    STREAM_OFFLINE = 10118,
    ANOTHER_IN_FLIGHT = 10164,
};

/* What tells it from the cluster's other streams. */
static const char *label_of(const struct stream *s, struct arena *a) {
    return s->history ? arena_printf(a, "history-%s", s->history).ptr : arena_printf(a, "%u", s->shard).ptr;
}

static const char *subject_of(const struct stream *s, struct arena *a, uint64_t subject) {
    const char *label = label_of(s, a);
    if (subject == STREAM_ALL) return arena_printf(a, "%s.%s.>", s->name, label).ptr;
    if (subject == STREAM_LEASES) return arena_printf(a, "%s.%s.leases", s->name, label).ptr;
    return arena_printf(a, "%s.%s.%s%" PRIu64, s->name, label, s->history ? "" : "frames.", subject).ptr;
}

static const char *api_subject(const struct stream *s, struct arena *a, const char *operation) {
    return arena_printf(a, "$JS.API.%s.%s-%s", operation, s->name, label_of(s, a)).ptr;
}

static int64_t error_code(const struct value *answer) {
    const struct value *failure = value_get(answer, "error");
    return failure ? value_int(failure, "err_code", -1) : 0;
}

static bool is_success(const struct value *answer, struct error *error) {
    int64_t code = error_code(answer);
    if (!answer || !code) return answer != NULL;
    bool passing = code == TEMPORARILY_UNAVAILABLE || code == STREAM_OFFLINE || code == NO_SUITABLE_PEERS;
    return refuse(error, passing ? &ERROR_UNAVAILABLE : &ERROR_INTERNAL, "JetStream says: %.*s",
                  SLICE_ARG(value_text(value_get(answer, "error"), "description")));
}

static struct value *ask(const struct stream *s, struct arena *a, const char *operation, struct slice body,
                         struct error *error) {
    struct value *answer =
        nats_ask(s->nats, a, &(struct nats_request){api_subject(s, a, operation), body}, error);
    /* A server that is cut off from the others says this, while they may be well. */
    if (error_code(answer) == TEMPORARILY_UNAVAILABLE) nats_distrust(s->nats);
    return answer;
}

struct value *stream_describe(const struct stream *s, struct arena *a, struct error *error) {
    struct value *answer = ask(s, a, "STREAM.INFO", S(""), error);
    if (error_code(answer) == STREAM_NOT_FOUND) return value_new(a, VALUE_NULL);
    return is_success(answer, error) ? answer : NULL;
}

bool stream_create(const struct stream *s, struct arena *a, struct value *metadata, struct error *error) {
    struct slice text = arena_printf(a,
                                     "{\"name\":\"%s-%s\",\"subjects\":[\"%s\"],\"num_replicas\":%d,"
                                     "\"storage\":\"file\",\"retention\":\"limits\",\"discard\":\"new\","
                                     "\"deny_delete\":true,\"allow_direct\":true}",
                                     s->name, label_of(s, a), subject_of(s, a, STREAM_ALL), STREAM_REPLICAS);
    struct value *config = json_parse(a, text, error);
    if (!config) return false;
    value_append(config, S("metadata"), metadata);
    struct value *answer = ask(s, a, "STREAM.CREATE", json_text(a, config), error);
    return error_code(answer) == NAME_IN_USE || is_success(answer, error);
}

bool stream_update(const struct stream *s, struct arena *a, const struct value *config, struct error *error) {
    return is_success(ask(s, a, "STREAM.UPDATE", json_text(a, config), error), error);
}

size_t stream_entry_max(const struct stream *s) {
    return MAX(MIN(nats_payload_max(s->nats), MIB), STREAM_PAYLOAD_MIN) - HEADERS_BYTES;
}

static bool get(const struct stream *s, struct arena *a, struct slice request, struct stream_entry *entry,
                struct error *error) {
    struct value *answer = ask(s, a, "STREAM.MSG.GET", request, error),
                 *message = value_get(answer, "message");
    *entry = (struct stream_entry){(uint64_t)value_int(message, "seq", 0),
                                   slice_ends_with(value_text(message, "subject"), S(".leases")),
                                   .stored_at = value_text(message, "time")};
    if (error_code(answer) == NO_MESSAGE_FOUND) return true;
    return is_success(answer, error) && (base64_decode(a, value_text(message, "data"), &entry->bytes) ||
                                         refuse(error, &ERROR_INTERNAL, "JetStream's answer is malformed"));
}

bool stream_first_of(const struct stream *s, struct arena *a, uint64_t subject, struct stream_entry *entry,
                     struct error *error) {
    return get(s, a, arena_printf(a, "{\"seq\":1,\"next_by_subj\":\"%s\"}", subject_of(s, a, subject)), entry,
               error);
}

bool stream_last_of(const struct stream *s, struct arena *a, uint64_t subject, struct stream_entry *entry,
                    struct error *error) {
    return get(s, a, arena_printf(a, "{\"last_by_subj\":\"%s\"}", subject_of(s, a, subject)), entry, error);
}

/* The stream has moved on: by an earlier try whose reply was lost, or by another writer. */
static enum append_result find_fate(const struct stream *s, struct arena *a, uint64_t *sequence,
                                    struct slice bytes, struct error *error) {
    struct stream_entry next;
    struct slice request = arena_printf(a, "{\"seq\":%" PRIu64 ",\"next_by_subj\":\"%s\"}", *sequence + 1,
                                        subject_of(s, a, STREAM_ALL));
    if (!get(s, a, request, &next, error)) return APPEND_UNKNOWN;
    if (!next.sequence) {
        error_set(error, &ERROR_UNAVAILABLE, "JetStream has not settled an earlier append");
        return APPEND_UNKNOWN;
    }
    if (!slice_equal(next.bytes, bytes)) {
        error_set(error, &ERROR_UNAVAILABLE, "another node has taken over");
        return APPEND_FENCED;
    }
    *sequence = next.sequence;
    return APPEND_DURABLE;
}

enum append_result stream_append(const struct stream *s, uint64_t *sequence, uint64_t subject,
                                 struct slice bytes, struct error *error) {
    struct arena a = {0};
    struct nats_request request = {subject_of(s, &a, subject), bytes, "Nats-Expected-Last-Sequence",
                                   arena_printf(&a, "%" PRIu64, *sequence).ptr};
    struct value *answer = nats_ask(s->nats, &a, &request, error);
    enum append_result result = APPEND_UNKNOWN;
    if (is_success(answer, error) && value_int(answer, "seq", 0) > 0) {
        *sequence = (uint64_t)value_int(answer, "seq", 0);
        result = APPEND_DURABLE;
    } else if (error_code(answer) == WRONG_LAST_SEQUENCE || error_code(answer) == ANOTHER_IN_FLIGHT) {
        result = find_fate(s, &a, sequence, bytes, error);
    }
    arena_free(&a);
    return result;
}

static uint64_t number_in(const struct nats_message *message, const char *header) {
    int64_t number = 0;
    return slice_to_int(nats_header(message, header), &number) ? (uint64_t)number : 0;
}

/* A batch ends in a status: 204 after entries, and 404 in place of any. */
static bool read_batch(struct nats *nats, bool (*take)(void *, const struct stream_entry *), void *context,
                       bool *more, struct error *error) {
    struct nats_message m;
    while (nats_await(nats, &m, error)) {
        uint64_t status = number_in(&m, "Status");
        *more = status == 204 && number_in(&m, "Nats-Num-Pending") > 0;
        if (status)
            return status == 204 || status == 404 ||
                   refuse(error, &ERROR_UNAVAILABLE, "JetStream says: %.*s",
                          SLICE_ARG(nats_header(&m, "Description")));
        struct stream_entry entry = {number_in(&m, "Nats-Sequence"),
                                     slice_ends_with(nats_header(&m, "Nats-Subject"), S(".leases")), m.body,
                                     nats_header(&m, "Nats-Time-Stamp")};
        if (!take(context, &entry)) return true;
    }
    return false;
}

bool stream_read(const struct stream *s, uint64_t subject, uint64_t sequence,
                 bool (*take)(void *, const struct stream_entry *), void *context, bool *more,
                 struct error *error) {
    struct arena a = {0};
    struct slice body =
        arena_printf(&a, "{\"seq\":%" PRIu64 ",\"next_by_subj\":\"%s\",\"batch\":%d,\"max_bytes\":%d}",
                     sequence, subject_of(s, &a, subject), READ_ENTRIES_MAX, READ_BYTES_MAX);
    bool ok = nats_ask_many(s->nats, &(struct nats_request){api_subject(s, &a, "DIRECT.GET"), body}, error) &&
              read_batch(s->nats, take, context, more, error);
    arena_free(&a);
    return ok;
}

bool stream_purge(const struct stream *s, uint64_t subject, uint64_t sequence, struct error *error) {
    if (sequence <= 1) return true; /* JetStream would take 0 for "everything" */
    struct arena a = {0};
    struct value *request = value_new(&a, VALUE_OBJECT);
    value_add_int(&a, request, "seq", (int64_t)sequence);
    if (subject != STREAM_ALL) value_add_text(&a, request, "filter", slice_of(subject_of(s, &a, subject)));
    bool purged = is_success(ask(s, &a, "STREAM.PURGE", json_text(&a, request), error), error);
    arena_free(&a);
    return purged;
}
