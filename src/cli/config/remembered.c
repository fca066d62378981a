#include "cli/config/remembered.h"

#include "broker/catalog.h"

/* Named SECTION/ENTRY. */
#define REMEMBERED_KIND "config-entry"

static int by_text(const void *one, const void *other) {
    return slice_compare(*(const struct slice *)one, *(const struct slice *)other);
}

const struct value *config_recall(struct config_pass *pass, const char *section, const struct value *except) {
    struct arena *a = pass->arena;
    struct slice prefix = arena_printf(a, "%s/", section),
                 *names = ARENA_ARRAY(a, struct slice, value_count(except) + 1);
    size_t count = 0;
    VALUE_EACH(entry, except) names[count++] = entry->key;
    qsort(names, count, sizeof *names, by_text);

    struct document_page page =
        catalog_list(pass->server->broker, a, REMEMBERED_KIND, prefix, NO_SLICE, SIZE_MAX);
    struct value *notes = value_new(a, VALUE_OBJECT);
    for (size_t i = 0; i < page.count; i++) {
        struct slice name = slice_skip(page.documents[i]->name, prefix.len);
        if (!bsearch(&name, names, count, sizeof *names, by_text))
            value_append(notes, name, value_copy(a, page.documents[i]->value));
    }
    return notes;
}

bool config_remember(struct config_pass *pass, const char *section, struct slice name,
                     const struct value *note) {
    struct broker *b = pass->server->broker;
    struct slice whole = arena_printf(pass->arena, "%s/%.*s", section, SLICE_ARG(name));
    catalog_lock(b);
    const struct document *kept = catalog_get(b, pass->arena, REMEMBERED_KIND, whole);
    bool same = kept && note ? value_equal(kept->value, note) : !kept && !note;
    bool ok = same || catalog_put(b, REMEMBERED_KIND, whole, note, pass->error);
    catalog_unlock(b);
    return ok;
}
