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

struct slice arn_make(struct arena *a, const struct api_options *server, const char *service,
                      struct slice resource) {
    return arena_printf(a, "arn:aws:%s:%s:%s:%.*s", service, server->region, server->account,
                        SLICE_ARG(resource));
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
