#include "auth/statement.h"
#include "auth/wildcard.h"

struct arn_parts arn_split(struct slice text) {
    struct slice parts[4];
    if (!slice_take_prefix(&text, S("arn:"))) return (struct arn_parts){0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (slice_is(text, "*"))
            parts[i] = text;
        else if (!slice_next(&text, ':', &parts[i]) || !text.ptr)
            return (struct arn_parts){0};
    }
    return (struct arn_parts){parts[0], parts[1], parts[2], parts[3], text};
}

/* ${name} or ${name, 'fallback'}, and the text before it. */
struct piece {
    struct slice literal, name, fallback;
};

static bool take_piece(struct slice *rest, struct piece *piece) {
    const char *start = memmem(rest->ptr, rest->len, "${", 2);
    *piece = (struct piece){slice_head(*rest, start ? (size_t)(start - rest->ptr) : rest->len)};
    *rest = slice_skip(*rest, piece->literal.len + 2);
    if (!start) return true;

    struct slice inside;
    if (!slice_next(rest, '}', &inside) || !rest->ptr || !slice_next(&inside, ',', &piece->name))
        return false;
    piece->name = slice_trim(piece->name);
    if (!inside.ptr) return piece->name.len;
    inside = slice_trim(inside);
    if (!slice_take_prefix(&inside, S("'")) || !slice_ends_with(inside, S("'"))) return false;
    piece->fallback = slice_head(inside, inside.len - 1);
    return piece->name.len;
}

bool template_read(struct slice text, bool variables_allowed, struct template *out) {
    *out = (struct template){text, variables_allowed && slice_contains(text, S("${")), arn_split(text)};
    for (struct piece piece; out->has_variables && text.len;)
        if (!take_piece(&text, &piece)) return false;
    return true;
}

const struct value *evaluation_key(struct evaluation *e, struct slice name) {
    const struct value *key = e->question->key(e->question, name);
    if (!key || (key->type == VALUE_LIST && !key->count)) return NULL;
    size_t bytes = 0;
    ONE_OR_EACH(item, key) {
        e->too_large |= item->text.len > MATCHED_BYTES_MAX;
        bytes += item->text.len;
    }
    e->too_large |= key->count > KEY_VALUES_MAX || bytes > 4 * (size_t)MATCHED_BYTES_MAX;
    return e->too_large ? NULL : key;
}

static struct slice value_of(const struct piece *piece, struct evaluation *e) {
    if (piece->name.len == 1 && memchr("*?$", piece->name.ptr[0], 3)) return piece->name;
    struct slice text = value_as_text(evaluation_key(e, piece->name));
    return text.ptr ? text : piece->fallback;
}

struct slice template_expand(const struct template *t, struct evaluation *e, bool as_pattern) {
    if (!t->has_variables) return t->text;
    struct buffer out = {0};
    struct piece piece;
    for (struct slice rest = t->text; rest.len && take_piece(&rest, &piece);) {
        struct slice value = piece.name.ptr ? value_of(&piece, e) : S("");
        e->too_large |= out.len > t->text.len + 2 * (size_t)MATCHED_BYTES_MAX;
        if (!value.ptr || e->too_large) {
            buffer_free(&out);
            return NO_SLICE;
        }
        buffer_add(&out, piece.literal);
        for (size_t i = 0; i < value.len; i++) {
            if (as_pattern && (value.ptr[i] == '*' || value.ptr[i] == '?'))
                buffer_add_char(&out, WILDCARD_ESCAPE);
            buffer_add_char(&out, value.ptr[i]);
        }
    }
    return arena_take_buffer(e->question->arena, &out);
}

bool names_built_in_policy(const struct arn_parts *one, const struct arn_parts *other) {
    return slice_is(one->account, "aws") || slice_is(other->account, "aws");
}

bool template_matches_arn(const struct template *t, struct evaluation *e, struct slice text,
                          const struct arn_parts *arn, bool whole) {
    struct slice expanded = template_expand(t, e, true);
    if (!expanded.ptr) return false;
    struct arn_parts pattern = t->has_variables ? arn_split(expanded) : t->arn;
    if (!pattern.service.ptr || !arn->service.ptr) return wildcard_matches(expanded, text);
    if (!wildcard_matches(pattern.resource, arn->resource) ||
        !wildcard_matches(pattern.service, arn->service))
        return false;
    whole |= names_built_in_policy(&pattern, arn);
    return !whole ||
           (wildcard_matches(pattern.account, arn->account) && wildcard_matches(pattern.region, arn->region));
}
