#include "api/arn.h"

#include <ctype.h>

bool arn_parse(struct slice text, struct arn *arn) {
    struct slice partition;
    bool whole = slice_take_prefix(&text, S("arn:")) && slice_next(&text, ':', &partition) &&
                 slice_next(&text, ':', &arn->service) && slice_next(&text, ':', &arn->region) &&
                 slice_next(&text, ':', &arn->account);
    arn->resource = text;
    return whole && text.len;
}

struct slice arn_resource(struct slice text, const char *service) {
    struct arn arn;
    return arn_parse(text, &arn) && slice_is(arn.service, service) ? arn.resource : NO_SLICE;
}

struct slice arn_make(struct arena *a, const struct api_options *server, const char *service,
                      struct slice resource) {
    /* Not by printf: a user's every request makes one. */
    const char *const parts[] = {"arn:aws", service, server->region, server->account};
    size_t len = resource.len;
    for (size_t i = 0; i < COUNT_OF(parts); i++) len += strlen(parts[i]) + 1;
    char *arn = arena_alloc(a, len + 1), *end = arn;
    for (size_t i = 0; i < COUNT_OF(parts); i++) end = stpcpy(stpcpy(end, parts[i]), ":");
    if (resource.len) memcpy(end, resource.ptr, resource.len);
    arn[len] = 0;
    return slice_at(arn, len);
}

bool is_plain_name(struct slice text, size_t max) {
    if (text.len == 0 || text.len > max) return false;
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum((uint8_t)text.ptr[i]) && text.ptr[i] != '-' && text.ptr[i] != '_') return false;
    return true;
}

bool is_digits(struct slice text) {
    for (size_t i = 0; i < text.len; i++)
        if (!isdigit((uint8_t)text.ptr[i])) return false;
    return text.len;
}
