#include <ctype.h>

#include "api/lambda/handlers.h"
#include "api/paging.h"

enum { QUOTED_MAX = 200, PAGE_DEFAULT = 50, PAGE_MAX = 10000 };

#define DEFINE_ERROR(constant, type, status) const struct error_kind constant = {type, type, status};
LAMBDA_ERRORS(DEFINE_ERROR)

bool refuse_constraint(struct request *r, const char *member, struct slice given, const char *constraint) {
    return refuse(
        r->error, &LAMBDA_VALIDATION,
        "1 validation error detected: Value '%.*s' at '%c%s' failed to satisfy constraint: Member must %s",
        SLICE_ARG(slice_head(given, QUOTED_MAX)), tolower(*member), member + 1, constraint);
}

bool check_range(struct request *r, const struct value *object, const char *member, int64_t min,
                 int64_t max) {
    int64_t given = value_int(object, member, min);
    return (given >= min && given <= max) ||
           refuse_constraint(r, member, arena_int(r->arena, given),
                             arena_printf(r->arena, "have value %s than or equal to %lld",
                                          given < min ? "greater" : "less",
                                          (long long)(given < min ? min : max))
                                 .ptr);
}

static bool holds_anything(const struct value *v) {
    if (!v) return false;
    if (v->type == VALUE_BOOL) return v->boolean;
    if (v->type != VALUE_OBJECT)
        return v->type == VALUE_INT ? v->integer : value_count(v) || value_as_text(v).len;
    VALUE_EACH(member, v) {
        if (holds_anything(member)) return true;
    }
    return false;
}

bool check_unused(struct request *r, const struct value *object, const char *const *members) {
    for (; *members; members++)
        if (holds_anything(value_get(object, *members)))
            return refuse(r->error, &LAMBDA_INVALID, "Sluice does not implement the parameter %s.", *members);
    return true;
}

bool check_revision(struct request *r) {
    struct slice given = value_text(r->input, "RevisionId");
    return !given.len ||
           slice_equal(given, value_text(value_get(r->resource->value, "Configuration"), "RevisionId")) ||
           refuse(r->error, &LAMBDA_STALE,
                  "The Revision Id provided does not match the latest Revision Id. Call the "
                  "GetFunction/GetAlias API to "
                  "retrieve the latest Revision Id");
}

void take_members(struct request *r, struct value *to, const char *const *members) {
    for (; *members; members++) {
        const struct value *given = value_get(r->input, *members);
        if (given) value_set(to, slice_of(*members), value_copy(r->arena, given));
    }
}

bool lambda_page(struct request *r, struct selection from, const char *member,
                 struct value *(*entry)(struct request *r, const struct document *document)) {
    struct slice after;
    if (!check_range(r, r->input, "MaxItems", 1, PAGE_MAX)) return false;
    if (!page_token_read(r, value_text(r->input, "Marker"), &after))
        return refuse(r->error, &LAMBDA_INVALID, "The Marker is not one that this server gave.");

    size_t limit = (size_t)value_int(r->input, "MaxItems", PAGE_DEFAULT);
    struct value *list = value_add(r->arena, r->output, member, VALUE_LIST);
    struct document_page page = {.more = true};
    while (page.more && list->count < limit) {
        page = from.index
                   ? index_list(r->broker, r->arena, from.index, from.key, after, limit - list->count)
                   : catalog_list(r->broker, r->arena, from.kind, NO_SLICE, after, limit - list->count);
        for (size_t i = 0; i < page.count; i++) {
            struct value *one = entry(r, page.documents[i]);
            if (one) value_append(list, NO_SLICE, one);
            after = page.documents[i]->name;
        }
    }
    if (page.more) value_add_text(r->arena, r->output, "NextMarker", page_token_make(r, after));
    return true;
}
