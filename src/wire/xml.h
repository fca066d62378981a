/* Values as the Query protocol's XML. */
#pragma once

#include "base/value.h"
#include "wire/service_wire.h"

struct xml_writer {
    struct buffer *out;
    const struct xml_flattening *flattenings; /* may be NULL */
    struct slice action;
};

/* The row for that member of the writer's action, or NULL. */
const struct xml_flattening *xml_flattening_of(const struct xml_writer *w, const struct value *member);
/* Writes the element `name` with v as its content. Characters that XML cannot carry become U+FFFD. */
void xml_write(const struct xml_writer *w, struct slice name, const struct value *v);
