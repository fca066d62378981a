/* Tags, which every resource keeps as the map "Tags" of its document. */
#pragma once

#include "api/action.h"

enum { TAGS_MAX = 50 };

/* Both edit a copy of a document's value, and fail with `invalid`, the service's own kind of error. */
MUST_USE bool tags_add(struct request *r, struct value *resource, const struct value *map,
                       const struct error_kind *invalid);
MUST_USE bool tags_remove(struct request *r, struct value *resource, const struct value *keys,
                          const struct error_kind *invalid);

/* Between a map and a list of Key and Value, which some services have in its place. Either may be NULL. */
struct value *tags_from_pairs(struct arena *a, const struct value *pairs);
struct value *tags_to_pairs(struct arena *a, const struct value *map);

/* A copy of the document's tags as a map, perhaps empty. */
struct value *tags_of(struct arena *a, const struct document *resource);
/* A handler that gives the located resource's as Tags, a list of Key and Value. */
bool tags_list_as_pairs(struct request *r);
