#include "cluster/sealed_call.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "cluster/packing.h"

/* A signed request can be replayed for 15 minutes, and each of two nodes' clocks may be off by as much. */
enum { AGE_MS_MAX = 30 * 60 * 1000 };

#define CALL S("call")
#define RESULT S("result")

/* Member and field. */
#define CALL_TEXTS(X)              \
    X("Service", service)          \
    X("Action", action)            \
    X("Endpoint", endpoint)        \
    X("Path", path)                \
    X("RequestId", request_id)     \
    X("TraceHeader", trace_header) \
    X("SourceIp", source_ip)

/* The prefix keeps it apart from all that is signed, since signatures are seen on the network. */
static void derive_key(struct seal seal, struct arena *a, uint8_t key[KEY_LEN]) {
    hmac_sign(seal.cluster_key,
              arena_printf(a,
                           "\xff"
                           "seal\n%.*s",
                           SLICE_ARG(seal.voucher)),
              key);
}

static void seal_value(struct seal seal, struct slice purpose, struct arena *a, const struct value *v,
                       struct buffer *out) {
    uint8_t key[KEY_LEN];
    struct buffer plain = {0};
    value_pack(&plain, v);
    derive_key(seal, a, key);
    box_seal(key, purpose, buffer_slice(&plain), buffer_room(out, plain.len + BOX_OVERHEAD));
    out->len += plain.len + BOX_OVERHEAD;
    buffer_free(&plain);
}

static struct value *open_value(struct seal seal, struct slice purpose, struct arena *a,
                                struct slice sealed) {
    uint8_t key[KEY_LEN];
    char *plain = arena_alloc(a, sealed.len);
    derive_key(seal, a, key);
    return box_open(key, purpose, sealed, plain) ? value_unpack(a, slice_at(plain, sealed.len - BOX_OVERHEAD))
                                                 : NULL;
}

/* Without making it the parent's own. */
static void add_borrowed(struct arena *a, struct value *parent, const char *key, const struct value *child) {
    if (!child) return;
    struct value *top = ARENA_NEW(a, struct value);
    *top = *child;
    value_append(parent, slice_of(key), top);
}

static struct value *take(struct value *parent, const char *key) {
    struct value *child = value_get(parent, key);
    value_remove(parent, child);
    if (child) child->next = NULL;
    return child;
}

struct slice call_seal(struct seal seal, struct arena *a, const struct call *call) {
    struct value *v = value_new(a, VALUE_OBJECT);
#define ADD(member, field) value_add_text(a, v, member, call->field);
    CALL_TEXTS(ADD)
    value_add_int(a, v, "Dialect", call->dialect);
    value_add_int(a, v, "Shard", call->shard);
    value_add_bool(a, v, "Secure", call->secure);
    value_add_int(a, v, "Sent", system_wall_ms());
    value_append(v, S("Caller"), identity_to_value(a, &call->caller));
    add_borrowed(a, v, "Input", call->input);
    struct buffer sealed = {0};
    seal_value(seal, CALL, a, v, &sealed);
    return arena_take_buffer(a, &sealed);
}

bool call_open(struct seal seal, struct slice sealed, struct call *call, struct error *error) {
    struct value *v = open_value(seal, CALL, call->arena, sealed);
    if (!v) return refuse(error, &ERROR_ACCESS_DENIED, "Only the cluster's own nodes may send calls here.");
    if (llabs(system_wall_ms() - value_int(v, "Sent", 0)) > AGE_MS_MAX)
        return refuse(error, &ERROR_ACCESS_DENIED, "The clocks of two nodes differ by more than 30 minutes.");
#define READ(member, field) call->field = value_text(v, member);
    CALL_TEXTS(READ)
    call->dialect = (enum dialect)value_int(v, "Dialect", 0);
    call->shard = (uint32_t)value_int(v, "Shard", 0);
    call->secure = value_bool(v, "Secure", false);
    call->caller = identity_from_value(value_get(v, "Caller"));
    call->input = take(v, "Input");
    return true;
}

struct known_error {
    struct error_kind kind;
    struct known_error *next;
    struct arena arena;
};

void known_errors_free(struct known_errors *known) {
    for (struct known_error *e = known->first, *next; e; e = next) {
        next = e->next;
        arena_free(&e->arena);
        free(e);
    }
}

static bool is_kind(const struct error_kind *kind, const struct value *v) {
    return slice_equal(value_text(v, "Code"), slice_of(kind->code)) &&
           slice_equal(value_text(v, "Type"), slice_of(kind->type)) &&
           value_int(v, "Status", 0) == kind->status &&
           value_bool(v, "Capital", false) == kind->capital_message;
}

static const struct error_kind *kind_of(struct known_errors *known, const struct value *v) {
    if (is_kind(&ERROR_UNAVAILABLE, v)) return &ERROR_UNAVAILABLE;
    for (const struct known_error *e = known->first; e; e = e->next)
        if (is_kind(&e->kind, v)) return &e->kind;
    struct known_error *e = NEW(struct known_error);
    e->arena = ARENA_SMALL(256);
    e->kind = (struct error_kind){arena_copy(&e->arena, value_text(v, "Code")).ptr,
                                  arena_copy(&e->arena, value_text(v, "Type")).ptr,
                                  (int)value_int(v, "Status", 0), value_bool(v, "Capital", false)};
    e->next = known->first;
    while (!atomic_compare_exchange_weak(&known->first, &e->next, e)) continue;
    return &e->kind;
}

void result_seal(struct seal seal, const struct call *call, struct buffer *out) {
    struct arena *a = call->arena;
    const struct error_kind *kind = call->error.kind;
    struct value *v = value_new(a, VALUE_OBJECT);
    add_borrowed(a, v, "Output", call->output);
    if (kind) {
        value_add_text(a, v, "Code", slice_of(kind->code));
        value_add_text(a, v, "Type", slice_of(kind->type));
        value_add_int(a, v, "Status", kind->status);
        value_add_bool(a, v, "Capital", kind->capital_message);
        value_add_text(a, v, "Message", slice_of(call->error.message));
    }
    seal_value(seal, RESULT, a, v, out);
}

bool result_open(struct seal seal, struct slice sealed, struct known_errors *known, struct call *call) {
    struct value *v = open_value(seal, RESULT, call->arena, sealed);
    if (!v) return false;
    call->output = take(v, "Output");
    call->error.kind = NULL;
    if (value_get(v, "Status"))
        error_set(&call->error, kind_of(known, v), "%.*s", SLICE_ARG(value_text(v, "Message")));
    return true;
}
