#include "broker/index.h"
#include "support/scenario.h"

enum { NAMES = 700, COLOURS = 4 };

static void add_colours(struct arena *a, const struct document *document, struct value *keys) {
    VALUE_EACH(colour, value_get(document->value, "Colours")) value_add_text(a, keys, NULL, colour->text);
}

static const struct index BY_COLOUR = {"thing", add_colours};
static const char *const COLOUR_NAMES[COLOURS] = {"", "red", "red-brown", "tan"};

/* Returns a bit for each colour. A thing may list one twice, and with none it is deleted. */
static unsigned repaint(struct world *w, const char *kind, size_t thing) {
    struct arena a = {0};
    struct error error;
    struct value *value = value_new(&a, VALUE_OBJECT), *list = value_add(&a, value, "Colours", VALUE_LIST);
    unsigned colours = 0;
    for (size_t left = rng_below(&w->rng, 4); left; left--) {
        size_t colour = rng_below(&w->rng, COLOURS);
        value_add_text(&a, list, NULL, slice_of(COLOUR_NAMES[colour]));
        colours |= 1U << colour;
    }
    catalog_lock(w->broker);
    assert_true(
        catalog_put(w->broker, kind, arena_printf(&a, "%04zu", thing), colours ? value : NULL, &error));
    catalog_unlock(w->broker);
    world_settle(w);
    arena_free(&a);
    return colours;
}

static void check_colour(struct world *w, const unsigned *things, size_t colour) {
    struct arena a = {0};
    struct slice key = slice_of(COLOUR_NAMES[colour]), after = NO_SLICE;
    struct document_page page = {.more = true};
    size_t count = 0, at = 0;
    for (size_t thing = 0; thing < NAMES; thing++) {
        if (!(things[thing] >> colour & 1)) continue;
        if (at == page.count) {
            assert_true(page.more);
            page = index_list(w->broker, &a, &BY_COLOUR, key, after, 1 + rng_below(&w->rng, 50));
            at = 0;
        }
        assert_true(at < page.count && document_is_current(page.documents[at]));
        after = page.documents[at++]->name;
        assert_true(slice_equal(after, arena_printf(&a, "%04zu", thing)));
        count++;
    }
    assert_true(at == page.count && !page.more);
    assert_int_equal(index_count(w->broker, &BY_COLOUR, key), count);
    arena_free(&a);
}

SCENARIO(an_index_agrees_with_the_documents_through_edits_and_restarts) {
    unsigned things[NAMES] = {0};
    for (int round = 0; round < 6; round++) {
        for (int edit = 0; edit < NAMES; edit++) {
            size_t thing = rng_below(&w->rng, NAMES);
            if (rng_one_in(&w->rng, 10))
                repaint(w, "other", thing);
            else
                things[thing] = repaint(w, "thing", thing);
        }
        if (round == 3) cut_power_and_restart(w);
        for (size_t colour = 0; colour < COLOURS; colour++) check_colour(w, things, colour);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scenario(an_index_agrees_with_the_documents_through_edits_and_restarts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
