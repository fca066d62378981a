/* The whole of Sluice's interface to simdjson, and so to C++. A document comes as a series of calls. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum json_event_type { JSON_NULL, JSON_BOOL, JSON_INT, JSON_REAL, JSON_TEXT, JSON_LIST, JSON_OBJECT };

struct json_event {
    enum json_event_type type;
    /* Borrowed for the call. The key is NULL outside an object. Text comes as it stands between its quotes:
     * simdjson would stop at each escape, and json_unescape need not. */
    const char *key, *escaped;
    size_t key_len, escaped_len;
    int64_t integer; /* also a boolean */
    double real;
};

/* Gets each value after its parent, with what it returned for that parent (NULL for the root). NULL stops the
 * walk. */
typedef void *json_listener(void *context, void *parent, const struct json_event *event);

/* NULL if the whole text was walked and, but for its texts' escapes, is JSON. Else what is wrong. */
const char *json_walk(const char *text, size_t len, size_t depth_max, json_listener *listener, void *context);

bool is_utf8(const char *text, size_t len);

#ifdef __cplusplus
}
#endif
