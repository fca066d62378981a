#include "api/sns/handlers.h"
#include "base/json.h"

enum { QUOTED_MAX = 200 };

bool read_unsupported(struct request *r, struct slice *text) {
    if (!slice_is(*text, "{}"))
        return refuse_parameter(r->error, "Sluice does not implement this attribute.");
    *text = NO_SLICE;
    return true;
}

static const struct setting *find_setting(const struct setting *table, struct slice name) {
    for (; table->name; table++)
        if (slice_is(name, table->name)) return table;
    return NULL;
}

static bool read_setting(struct request *r, const struct setting *setting, struct slice *text) {
    int64_t number;
    struct slice quoted = slice_head(*text, QUOTED_MAX);
    if (setting->read) return setting->read(r, text);
    if (setting->max) {
        if (!slice_to_int(*text, &number) || number < setting->min || number > setting->max)
            return refuse_parameter(r->error, "Invalid value [%.*s]. Must be from %ld to %ld.",
                                    SLICE_ARG(quoted), setting->min, setting->max);
        *text = arena_int(r->arena, number);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(setting->words); i++) {
        if (!slice_equal_nocase(*text, slice_of(setting->words[i]))) continue;
        *text = slice_of(setting->words[i]);
        return true;
    }
    return refuse_parameter(r->error, "Invalid value [%.*s]. %s %s or %s%s", SLICE_ARG(quoted),
                            slice_is(slice_of(setting->words[0]), "true") ? "Must be" : "Please use either",
                            setting->words[0], setting->words[1],
                            slice_is(slice_of(setting->words[0]), "true") ? "." : "");
}

bool settings_apply(struct request *r, const struct setting *table, struct value *attributes,
                    const struct value *given) {
    VALUE_EACH(one, given) {
        const struct setting *setting = find_setting(table, one->key);
        struct slice text = one->text;
        if (!setting)
            return value_get(r->input, "Attributes")
                       ? refuse_parameter(r->error, "Unknown attribute %.*s",
                                          SLICE_ARG(slice_head(one->key, QUOTED_MAX)))
                       : refuse_parameter(r->error, "AttributeName");
        if (text.len && !read_setting(r, setting, &text))
            return refuse_under(r->error, arena_printf(r->arena, "%s: ", setting->name).ptr);
        if (text.len)
            value_set_text(r->arena, attributes, setting->name, text);
        else
            value_remove(attributes, value_get(attributes, setting->name));
    }
    return true;
}

const struct value *setting_given(const struct request *r) {
    struct value *map = value_new(r->arena, VALUE_MAP);
    value_append(map, value_text(r->input, "AttributeName"),
                 value_new_text(r->arena, value_text(r->input, "AttributeValue")));
    return map;
}

static struct slice in_effect(const struct setting *setting, const struct value *attributes) {
    struct slice text = value_text(attributes, setting->name);
    return text.len ? text : slice_of(setting->initial);
}

bool settings_differ(struct arena *a, const struct setting *table, const struct value *given,
                     const struct value *one, const struct value *other) {
    VALUE_EACH(named, given) {
        const struct setting *setting = find_setting(table, named->key);
        struct slice x = in_effect(setting, one), y = in_effect(setting, other);
        if (slice_equal(x, y)) continue;
        struct error not_json;
        const struct value *parsed =
            slice_starts_with(slice_trim(x), S("{")) ? json_parse(a, x, &not_json) : NULL;
        if (!parsed || !value_equal(parsed, json_parse(a, y, &not_json))) return true;
    }
    return false;
}
