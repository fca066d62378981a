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
    const char *key, *text; /* borrowed for the call; the key is NULL outside an object */
    size_t key_len, text_len;
    int64_t integer; /* also a boolean */
    double real;
};

/* Gets each value after its parent, with what it returned for that parent (NULL for the root). NULL stops the
 * walk. */
typedef void *json_listener(void *context, void *parent, const struct json_event *event);

/* NULL if the text is JSON, else what is wrong with it. */
const char *json_walk(const char *text, size_t len, size_t depth_max, json_listener *listener, void *context);

bool is_utf8(const char *text, size_t len);

#ifdef __cplusplus
}
#endif
