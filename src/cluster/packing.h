/* Values as they travel between nodes: every type kept, and text neither checked nor escaped. */
#pragma once

#include "base/value.h"

void value_pack(struct buffer *out, const struct value *v);
/* NULL unless the bytes are exactly one value. It borrows its text from them. */
struct value *value_unpack(struct arena *a, struct slice bytes);
