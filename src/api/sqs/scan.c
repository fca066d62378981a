#include "api/sqs/scan.h"

#include "api/paging.h"
#include "api/sqs/content.h"
#include "api/sqs/message_attributes.h"
#include "base/bytes.h"
#include "base/json.h"

enum { CALL_MS = 200, IDS_MAX = 1000, TOKEN_NUMBERS = 4, TOKEN_BYTES = 8 * TOKEN_NUMBERS };

const char *const MESSAGE_STATE_NAMES[] = {
    [MESSAGE_AVAILABLE] = "Available", [MESSAGE_IN_FLIGHT] = "InFlight", [MESSAGE_DELAYED] = "Delayed"};

/* An id that this server never gave out matches nothing. */
static bool read_ids(struct request *r, struct search *search) {
    const struct value *ids = value_get(r->input, "MessageIds");
    if (!ids) return true;
    if (ids->count < 1 || ids->count > IDS_MAX)
        return refuse_value(r->error, NO_SLICE, "MessageIds", "It must hold from 1 to %d ids.", IDS_MAX);
    uint64_t *identities = ARENA_ARRAY(r->arena, uint64_t, ids->count);
    size_t count = 0;
    VALUE_EACH(id, ids) count += broker_message_identity(r->broker, id->text, &identities[count]);
    qsort(identities, count, sizeof *identities, compare_uint64);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || identities[i] != identities[i - 1])
            identities[search->identity_count++] = identities[i];
    search->identities = identities;
    return true;
}

static bool read_state(struct request *r, struct search *search) {
    struct slice name = value_text(r->input, "State");
    for (enum message_state state = MESSAGE_AVAILABLE; state <= MESSAGE_DELAYED; state++)
        if (slice_is(name, MESSAGE_STATE_NAMES[state])) search->state = state;
    return !name.ptr || search->state ||
           refuse_value(r->error, name, "State", "It must be Available, InFlight or Delayed.");
}

static bool read_content_conditions(struct request *r, struct scan *scan) {
    struct slice pattern = value_text(r->input, "Pattern");
    scan->text = value_text(r->input, "Text");
    scan->attribute_name = value_text(r->input, "AttributeName");
    scan->attribute_value = value_text(r->input, "AttributeValue");
    if (scan->attribute_value.ptr && !scan->attribute_name.ptr)
        return refuse_missing(r->error, "AttributeName");
    if (scan->text.ptr && !scan->text.len)
        return refuse_value(r->error, NO_SLICE, "Text", "It must not be empty.");
    if (!pattern.ptr) return true;

    struct error fault;
    scan->pattern = pattern_compile(r->arena, pattern, &fault);
    if (!scan->pattern) return refuse_value(r->error, NO_SLICE, "Pattern", "%s", fault.message);
    return pattern_size(scan->pattern).keys ||
           refuse_value(r->error, NO_SLICE, "Pattern", "It must not be empty.");
}

static bool read_token(struct request *r, struct search *search) {
    struct reader token = {0};
    if (!page_token_read(r, value_text(r->input, "NextToken"), &token.rest) ||
        (token.rest.ptr && read_uint(&token, 8) != queue_settings(r->resource)->id))
        return refuse(r->error, &ERROR_INVALID_PARAMETER, "Invalid or expired next token.");
    if (!token.rest.len) return true;
    search->end_sequence = read_uint(&token, 8);
    search->next.visible_at_ms = read_uint(&token, 8);
    search->next.sequence = read_uint(&token, 8);
    return true;
}

static struct slice make_token(const struct request *r, const struct search *search) {
    const uint64_t numbers[TOKEN_NUMBERS] = {queue_settings(r->resource)->id, search->end_sequence,
                                             search->next.visible_at_ms, search->next.sequence};
    char bytes[TOKEN_BYTES];
    for (size_t i = 0; i < TOKEN_NUMBERS; i++) put_uint(bytes + 8 * i, numbers[i], 8);
    return page_token_make(r, slice_at(bytes, sizeof bytes));
}

static bool has_content_conditions(const struct scan *scan) {
    return scan->text.ptr || scan->attribute_name.ptr || scan->pattern;
}

bool scan_has_conditions(const struct scan *scan) {
    const struct search *search = &scan->search;
    return search->identities || search->state || search->group.ptr || has_content_conditions(scan);
}

bool scan_prepare(struct scan *scan, struct request *r) {
    struct search *search = &scan->search;
    scan->request = r;
    scan->wanted = SIZE_MAX;
    search->queue = r->resource;
    search->group = value_text(r->input, "MessageGroupId");
    return read_ids(r, search) && read_state(r, search) &&
           check_id(search->group, "MessageGroupId", r->error) && read_content_conditions(r, scan) &&
           read_token(r, search);
}

static bool has_attribute(const struct scan *scan, struct slice attributes) {
    for (struct message_attribute attribute; message_attribute_next(&attributes, &attribute);)
        if (slice_equal(attribute.name, scan->attribute_name))
            return !scan->attribute_value.ptr || slice_equal(attribute.value, scan->attribute_value);
    return false;
}

static bool fits_pattern(const struct pattern *pattern, struct slice body) {
    struct arena a = {0};
    bool fits =
        slice_starts_with(slice_trim(body), S("{")) && pattern_matches(pattern, json_parse_payload(&a, body));
    arena_free(&a);
    return fits;
}

static bool content_matches(const struct scan *scan, struct slice packed) {
    struct content c = content_unpack(packed);
    return (!scan->text.ptr || slice_contains(c.body, scan->text)) &&
           (!scan->attribute_name.ptr || has_attribute(scan, c.attributes)) &&
           (!scan->pattern || fits_pattern(scan->pattern, c.body));
}

static void keep_content_matches(struct scan *scan) {
    struct search *search = &scan->search;
    size_t kept = 0;
    for (size_t i = 0; i < search->count; i++) {
        struct slice content = search->sightings[i].delivery.content;
        scan->unreadable += !content.ptr;
        if (content.ptr && content_matches(scan, content)) search->sightings[kept++] = search->sightings[i];
    }
    search->count = kept;
}

static void finish(struct scan *scan) {
    struct request *r = scan->request;
    r->on_abandoned = NULL;
    if (scan->changed) r->error->kind = NULL;
    if (scan->describe) scan->describe(scan);
    value_add_int(r->arena, r->output, "Scanned", scan->scanned);
    value_add_int(r->arena, r->output, "Unreadable", scan->unreadable);
    if (!scan->search.finished)
        value_add_text(r->arena, r->output, "NextToken", make_token(r, &scan->search));
    request_finish(r);
}

static void start_step(struct scan *scan);

static void use_step(struct task *task) {
    struct scan *scan = CONTAINER_OF(task, struct scan, task);
    struct search *search = &scan->search;
    struct request *r = scan->request;
    if (scan->status != BROKER_OK) refuse_status(r, scan->status);
    size_t used = scan->use(scan, search->sightings, search->count);
    bool cut_short = used < search->count;
    scan->scanned += (int64_t)(cut_short ? search->sightings[used].scanned_before : search->scanned);
    if (cut_short) {
        search->next = search->sightings[used].place;
        search->finished = false;
    }
    arena_free(&scan->step_memory);
    if (r->error->kind || cut_short || search->finished || !scan->wanted ||
        broker_now_ms(r->broker) >= scan->stop_at_ms)
        finish(scan);
    else
        start_step(scan);
}

static void read_step(struct task *task) {
    struct scan *scan = CONTAINER_OF(task, struct scan, task);
    const struct request *r = scan->request;
    scan->status = broker_search(r->broker, &scan->step_memory, &scan->search,
                                 has_content_conditions(scan) ? SIZE_MAX : scan->wanted);
    if (scan->search.wants_content) keep_content_matches(scan);
    task->run = use_step;
    r->call->executor->post(r->call->executor, task);
}

static void start_step(struct scan *scan) {
    struct executor *executor = scan->request->call->executor;
    scan->task.run = read_step;
    executor->offload(executor, &scan->task);
}

static void on_abandoned(struct request *r) { ((struct scan *)r->state)->stop_at_ms = 0; }

void scan_start(struct scan *scan) {
    struct request *r = scan->request;
    scan->search.wants_content |= has_content_conditions(scan);
    scan->stop_at_ms = broker_now_ms(r->broker) + CALL_MS;
    r->state = scan;
    r->on_abandoned = on_abandoned;
    start_step(scan);
}
