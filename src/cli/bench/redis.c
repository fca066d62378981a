/* The same work on a Redis stream with one consumer group. A step's commands are pipelined. */
#include <stdio.h>

#include "cli/bench/protocol.h"
#include "cli/files.h"

#define GROUP "bench"

/* XREADGROUP answers [[key, [[id, [field, body, ...]], ...]]]. */
enum { ID_DEPTH = 4, FIELD_DEPTH = 5 };

struct redis {
    struct protocol protocol;
    const struct plan *plan;
    struct payload payload;
};

static void add_header(struct buffer *out, char type, int64_t size) {
    buffer_add_char(out, type);
    buffer_add_int(out, size);
    buffer_add(out, S("\r\n"));
}

static void add_word(struct buffer *out, struct slice word) {
    add_header(out, '$', (int64_t)word.len);
    buffer_add(out, word);
    buffer_add(out, S("\r\n"));
}

static void add_number(struct buffer *out, int64_t number) {
    char text[24];
    add_word(out, slice_at(text, snprintf(text, sizeof text, "%d", (int)number)));
}

/* The caller adds `more` words after these. */
#define ADD_COMMAND(out, more, ...) \
    add_command(out, more, (struct slice[]){__VA_ARGS__}, COUNT_OF(((struct slice[]){__VA_ARGS__})))

static void add_command(struct buffer *out, int64_t more, const struct slice *words, size_t count) {
    add_header(out, '*', (int64_t)count + more);
    for (size_t i = 0; i < count; i++) add_word(out, words[i]);
}

static void write_send(const struct redis *r, const struct exchange *x, struct buffer *out) {
    for (int i = 0; i < x->count; i++) {
        ADD_COMMAND(out, 1 + 2 * r->plan->attributes, S("XADD"), x->queue->name, S("*"), S("b"));
        add_header(out, '$', r->plan->bytes);
        payload_add_stamp(&r->payload, out, x->stamp);
        buffer_add(out, r->payload.tail);
        buffer_add(out, S("\r\n"));
        for (int k = 0; k < r->plan->attributes; k++) {
            char name[] = ATTRIBUTE_NAME "0";
            name[sizeof name - 2] += k;
            add_word(out, slice_of(name));
            add_word(out, S(ATTRIBUTE_VALUE));
        }
    }
}

static void write_receive(const struct redis *r, const struct exchange *x, struct buffer *out) {
    ADD_COMMAND(out, r->plan->wait_s ? 6 : 4, S("XREADGROUP"), S("GROUP"), S(GROUP), S("c"), S("COUNT"));
    add_number(out, x->count);
    if (r->plan->wait_s) {
        add_word(out, S("BLOCK"));
        add_number(out, r->plan->wait_s * 1000);
    }
    add_word(out, S("STREAMS"));
    add_word(out, x->queue->name);
    add_word(out, S(">"));
}

static void add_receipts(const struct exchange *x, struct buffer *out) {
    struct slice rest = buffer_slice(&x->receipts), id;
    for (int i = 0; i < x->count && slice_next(&rest, '\n', &id); i++) add_word(out, id);
}

static void write_delete(UNUSED const struct redis *r, const struct exchange *x, struct buffer *out) {
    ADD_COMMAND(out, x->count, S("XACK"), x->queue->name, S(GROUP));
    add_receipts(x, out);
    ADD_COMMAND(out, x->count, S("XDEL"), x->queue->name);
    add_receipts(x, out);
}

static void write_create(UNUSED const struct redis *r, const struct exchange *x, struct buffer *out) {
    ADD_COMMAND(out, 0, S("XGROUP"), S("CREATE"), x->queue->name, S(GROUP), S("0"), S("MKSTREAM"));
}

static void write_remove(UNUSED const struct redis *r, const struct exchange *x, struct buffer *out) {
    ADD_COMMAND(out, 0, S("DEL"), x->queue->name);
}

static void redis_write(struct protocol *protocol, struct exchange *x, struct buffer *out) {
    static void (*const writers[STEP_COUNT])(const struct redis *, const struct exchange *,
                                             struct buffer *) = {write_send, write_receive, write_delete,
                                                                 write_create, write_remove};
    writers[x->step](CONTAINER_OF(protocol, struct redis, protocol), x, out);
}

struct reading {
    const struct redis *redis;
    struct exchange *x;
    struct slice rest;
    struct error *error; /* has a kind once the reply is wrong, rather than unfinished */
};

static bool read_string(struct reading *in, int64_t len, int depth, int64_t index) {
    struct exchange *x = in->x;
    struct slice text;
    if (!slice_split(&in->rest, (size_t)len + 2, &text)) return false;
    text.len -= 2;
    if (depth == ID_DEPTH && index == 0) {
        buffer_add(&x->receipts, text);
        buffer_add_char(&x->receipts, '\n');
    }
    if (depth != FIELD_DEPTH || index != 1) return true;
    if (x->received == x->count) return complain(in->error, "Received more messages than were asked for.");
    return payload_check(&in->redis->payload, text, &x->stamps[x->received++], in->error);
}

static bool read_value(struct reading *in, int depth, int64_t index) {
    struct slice line;
    if (!slice_next(&in->rest, '\n', &line) || !in->rest.ptr) return false;
    line = slice_trim(line);
    if (slice_starts_with(line, S("+")) || slice_starts_with(line, S("-BUSYGROUP"))) return true;
    int64_t number;
    if (!slice_to_int(slice_skip(line, 1), &number) || !strchr(":$*", line.ptr[0]) || depth > FIELD_DEPTH)
        return complain(in->error, "Redis answered: %.*s", SLICE_ARG(slice_head(line, 300)));
    if (line.ptr[0] == '$') return number < 0 || read_string(in, number, depth, index);
    if (line.ptr[0] == ':')
        return in->x->step != STEP_DELETE || number == in->x->count ||
               complain(in->error, "Redis deleted %d of %d messages.", (int)number, in->x->count);
    for (int64_t i = 0; i < number; i++)
        if (!read_value(in, depth + 1, i)) return false;
    return true;
}

static bool redis_read(struct protocol *protocol, struct exchange *x, struct slice bytes,
                       struct error *error) {
    buffer_add(&x->input, bytes);
    struct reading in = {CONTAINER_OF(protocol, struct redis, protocol), x, buffer_slice(&x->input), error};
    if (x->step == STEP_RECEIVE) x->receipts.len = x->received = 0;
    int replies = x->step == STEP_SEND ? x->count : x->step == STEP_DELETE ? 2 : 1;
    error->kind = NULL;
    while (replies && read_value(&in, 0, 0)) replies--;
    x->complete = replies == 0;
    if (x->complete && x->step == STEP_CREATE_QUEUE) x->queue->reference = x->queue->name;
    return !error->kind;
}

struct protocol *redis_protocol(struct arena *a, const struct plan *plan, UNUSED const struct target *target,
                                struct error *error) {
    if (plan->groups || plan->delay_s || plan->visibility_s || plan->query) {
        error_set(error, &ERROR_INTERNAL,
                  "Redis streams have no --fifo, --groups, --delay, --visibility or --query.");
        return NULL;
    }
    struct redis *r = ARENA_NEW(a, struct redis);
    *r = (struct redis){{"Redis streams", redis_write, redis_read}, plan, payload_make(a, plan)};
    return &r->protocol;
}
