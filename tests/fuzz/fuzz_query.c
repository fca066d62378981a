/* Any form is refused with a reason, or fits a shape in a way that fitting again does not change. */
#include "base/encoding.h"
#include "wire/form.h"
#include "wire/shape.h"
#include "wire/xml.h"

static const struct field ITEM[] = {
    {"Text", VALUE_TEXT},
    {"Data", VALUE_BYTES},
    {"Count", VALUE_INT},
    {"Flag", VALUE_BOOL},
    {"Ratio", VALUE_REAL},
    {"When", VALUE_TIME},
    {"Names", VALUE_LIST, VALUE_TEXT, .flattened_as = "Name"},
    {"Tags", VALUE_MAP, VALUE_TEXT, .flattened_as = "Tag"},
    {"Items", VALUE_LIST, VALUE_OBJECT, ITEM},
    {"Named", VALUE_MAP, VALUE_OBJECT, ITEM},
    {0},
};

static void check_xml(const struct value *v) {
    struct buffer xml = {0};
    xml_write(&(struct xml_writer){&xml}, S("R"), v);
    ASSERT(utf8_valid(buffer_slice(&xml)));
    for (size_t i = 0; i < xml.len; i++)
        ASSERT((uint8_t)xml.ptr[i] >= ' ' || xml.ptr[i] == '\n' || xml.ptr[i] == '\t');
    buffer_free(&xml);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct error error = {0};
    struct value *tree = form_parse(&arena, NO_SLICE, slice_at(data, size), &error);
    struct value *fitted = tree ? shape_fit(&arena, ITEM, tree, DIALECT_QUERY, &error) : NULL;
    if (fitted) {
        ASSERT(value_equal(fitted, shape_fit(&arena, ITEM, fitted, DIALECT_TYPED, &error)));
        check_xml(fitted);
    } else {
        ASSERT(error.kind && error.kind->status == 400);
        check_xml(value_new_text(&arena, slice_of(error.message)));
    }
    arena_free(&arena);
    return 0;
}
