/* What an action's input may hold. Fitting an input to its shape is what lets handlers be blind to the
 * protocol: afterwards each member has its JSON name and its declared type, and nulls and unknown members are
 * gone. */
#pragma once

#include "base/call.h"

/* A shape is an array of fields that ends with {0}. */
struct field {
    const char *name;
    enum value_type type;
    /* For a list or map: the type of its items. A map's keys are text, and the last of a repeated key wins.
     */
    enum value_type item_type;
    /* For an object, or for items that are objects. */
    const struct field *members;
    /* For a list or map that the Query protocol flattens, as SQS does: the name before ".N", such as
     * "Attribute". Without it the items are Name.member.N or Name.entry.N. Two fields may share one. A map
     * entry's key may be called Name, Key or key, and its value Value or value. */
    const char *flattened_as;
    /* Refused as ERROR_MISSING_PARAMETER when absent. Whether an empty one will do is the handler's to say.
     */
    bool required;
};

#define SHAPE(...) ((const struct field[]){__VA_ARGS__, {0}})

/* The fitted input, or NULL. It may reuse the nodes of `input`, and fitting it again as DIALECT_TYPED changes
 * nothing. Text is valid UTF-8. In DIALECT_CONFIG, an object or list given for text becomes its JSON. */
struct value *shape_fit(struct arena *a, const struct field *shape, struct value *input, enum dialect dialect,
                        struct error *error);
/* The member that shape_fit takes for a field that is no collection: of several, the last. NULL if none. */
const struct value *shape_find(const struct value *object, struct slice name, enum dialect dialect);
