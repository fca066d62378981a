/* JSON text to and from values. */
#pragma once

#include "base/error.h"
#include "base/value.h"

enum { JSON_DEPTH_MAX = 64, JSON_VALUES_MAX = 200000 };

/* The result borrows nothing from `text`. NULL with ERROR_MALFORMED for bad syntax, bad UTF-8 or a passed
 * limit. */
struct value *json_parse(struct arena *a, struct slice text, struct error *error);

/* For what programs pass each other through us, such as a body that a filter looks into: whatever their own
 * parsers would take, at any size that a message can have. NULL if it is not JSON. */
enum { PAYLOAD_DEPTH_MAX = 500, PAYLOAD_VALUES_MAX = 512 * KIB };
struct value *json_parse_payload(struct arena *a, struct slice text);

/* Compact, in the members' order. Times are seconds since 1970. */
void json_write(struct buffer *out, const struct value *v);
void json_write_text(struct buffer *out, struct slice text); /* with its quotes */
struct slice json_text(struct arena *a, const struct value *v);
