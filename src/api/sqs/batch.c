/* What the three batch actions share: the rules for their entries' ids, and the two lists of results. */
#include "api/sqs/handlers.h"

enum batch_fault batch_fault(const struct value *entries, struct slice *id) {
    if (!value_count(entries)) return BATCH_EMPTY;
    if (entries->count > BATCH_MAX) return BATCH_TOO_MANY;
    struct slice ids[BATCH_MAX];
    size_t count = 0;
    VALUE_EACH(entry, entries) {
        *id = ids[count++] = value_text(entry, "Id");
        if (!is_plain_name(*id, LABEL_MAX)) return BATCH_BAD_ID;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (slice_equal(ids[earlier], *id = ids[i])) return BATCH_REPEATED_ID;
    return BATCH_SOUND;
}

bool check_batch(struct request *r, const struct value *entries) {
    struct slice id = NO_SLICE;
    switch (batch_fault(entries, &id)) {
    case BATCH_EMPTY:
        return refuse(r->error, &SQS_EMPTY_BATCH,
                      "There should be at least one %sRequestEntry in the request.", r->action->name);
    case BATCH_TOO_MANY:
        return refuse(r->error, &SQS_TOO_MANY_ENTRIES,
                      "Maximum number of entries per request are 10. You have sent %zu.",
                      value_count(entries));
    case BATCH_BAD_ID:
        return refuse(r->error, &SQS_ENTRY_ID,
                      "A batch entry id can only contain alphanumeric characters, hyphens and "
                      "underscores. It can be at most 80 letters long.");
    case BATCH_REPEATED_ID:
        return refuse(r->error, &SQS_IDS_NOT_DISTINCT, "Id %.*s repeated.", SLICE_ARG(id));
    default: return true;
    }
}

static struct value *add_result(struct request *r, const char *list) {
    return value_add(r->arena, value_ensure(r->arena, r->output, list, VALUE_LIST), NULL, VALUE_OBJECT);
}

struct value *batch_succeeded(struct request *r, const struct value *entry) {
    struct value *result = add_result(r, "Successful");
    value_add_text(r->arena, result, "Id", value_text(entry, "Id"));
    return result;
}

void batch_failed(struct request *r, const struct value *entry, const struct error *error) {
    struct value *result = add_result(r, "Failed");
    value_add_text(r->arena, result, "Code", slice_of(error->kind->code));
    value_add_text(r->arena, result, "Id", value_text(entry, "Id"));
    value_add_text(r->arena, result, "Message", arena_copy(r->arena, slice_of(error->message)));
    value_add_bool(r->arena, result, "SenderFault", error->kind->status < 500);
}
