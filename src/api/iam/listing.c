#include "api/iam/handlers.h"
#include "api/paging.h"

enum { ITEMS_DEFAULT = 100, ITEMS_MAX = 1000 };

bool listing_begin(struct request *r, const char *member, struct listing *listing) {
    *listing = (struct listing){r, value_add(r->arena, r->output, member, VALUE_LIST),
                                .room = value_int(r->input, "MaxItems", ITEMS_DEFAULT)};
    value_add_bool(r->arena, r->output, "IsTruncated", false);
    if (listing->room < 1 || listing->room > ITEMS_MAX)
        return refuse_member(r, "MaxItems", "be from 1 to 1000");
    return page_token_read(r, value_text(r->input, "Marker"), &listing->after) ||
           refuse(r->error, &IAM_VALIDATION, "Invalid Marker.");
}

static bool is_cut(const struct listing *listing) { return listing->room < 0; }

bool listing_takes(struct listing *listing, struct slice name) {
    struct request *r = listing->request;
    if (is_cut(listing)) return false;
    if (!name.ptr) name = arena_printf(r->arena, "%010zu", listing->offered++);
    if (listing->after.ptr && slice_compare(name, listing->after) <= 0) return false;
    if (listing->room-- > 0) {
        listing->last = name;
        return true;
    }
    value_get(r->output, "IsTruncated")->boolean = true;
    value_add_text(r->arena, r->output, "Marker", page_token_make(r, listing->last));
    return false;
}

struct value *listing_add(struct listing *listing) {
    return value_add(listing->request->arena, listing->items, NULL, VALUE_OBJECT);
}

bool is_under_path_prefix(const struct request *r, const struct value *entity) {
    return slice_starts_with(value_text(entity, "Path"), value_text(r->input, "PathPrefix"));
}

void list_entities(struct listing *listing, entity_filter *keep) {
    struct request *r = listing->request;
    struct document_page page = {.more = true};
    for (struct slice after = listing->after; page.more && !is_cut(listing);) {
        page = catalog_list(r->broker, r->arena, type_of(r)->kind, NO_SLICE, after, ITEMS_DEFAULT + 1);
        for (size_t i = 0; i < page.count && !is_cut(listing); i++) {
            const struct value *entity = page.documents[i]->value;
            after = page.documents[i]->name;
            if (is_under_path_prefix(r, entity) && (!keep || keep(r, entity)) &&
                listing_takes(listing, after))
                describe_entity(r, entity, listing_add(listing), false);
        }
    }
}
