/* The input is a pattern, a line break and a subject. The pattern is refused with a reason, or gives the same
 * answer as an $or of itself with itself. */
#include "base/json.h"
#include "base/pattern.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct error error = {0};
    struct slice rest = slice_at(size ? (const char *)data : "", size), text;
    slice_next(&rest, '\n', &text);
    const struct pattern *pattern = pattern_compile(&arena, text, &error);
    if (pattern) {
        const struct value *subject = json_parse_payload(&arena, rest),
                           *strict = json_parse(&arena, rest, &error);
        ASSERT(!strict || slice_equal(json_text(&arena, strict), json_text(&arena, subject)));
        bool matched = pattern_matches(pattern, subject);
        const struct pattern *twice = pattern_compile(
            &arena, arena_printf(&arena, "{\"$or\":[%.*s,%.*s]}", SLICE_ARG(text), SLICE_ARG(text)), &error);
        ASSERT(!twice || (pattern_matches(twice, subject) == matched &&
                          pattern_size(twice).keys == pattern_size(pattern).keys));
    } else {
        ASSERT(error.kind == &ERROR_INVALID_PARAMETER && error.message[0]);
    }
    arena_free(&arena);
    return 0;
}
