#include "support/test.h"

#include "base/encoding.h"
#include "base/json.h"
#include "wire/form.h"
#include "wire/shape.h"
#include "wire/xml.h"

static struct arena arena;
static struct error error;

static const struct field ATTRIBUTE[] = {{"Type", VALUE_TEXT}, {"Data", VALUE_BYTES}, {0}};
static const struct field ENTRY[] = {
    {"Id", VALUE_TEXT, .required = true},
    {"Attributes", VALUE_MAP, VALUE_OBJECT, ATTRIBUTE, "Attribute"},
    {0},
};
static const struct field SHAPE[] = {
    {"Text", VALUE_TEXT},
    {"Count", VALUE_INT},
    {"Flag", VALUE_BOOL},
    {"Ratio", VALUE_REAL},
    {"When", VALUE_TIME},
    {"Names", VALUE_LIST, VALUE_TEXT, .flattened_as = "Name"},
    {"Aliases", VALUE_LIST, VALUE_TEXT, .flattened_as = "Shared"},
    {"OtherAliases", VALUE_LIST, VALUE_TEXT, .flattened_as = "Shared"},
    {"Tags", VALUE_MAP, VALUE_TEXT},
    {"Entries", VALUE_LIST, VALUE_OBJECT, ENTRY},
    {0},
};

static struct value *fit_slice(enum dialect dialect, struct slice text) {
    error.kind = NULL;
    struct value *input = dialect == DIALECT_QUERY ? form_parse(&arena, NO_SLICE, text, &error)
                                                   : json_parse(&arena, text, &error);
    return input ? shape_fit(&arena, SHAPE, input, dialect, &error) : NULL;
}

/* The fitted input as JSON, or the error as "Code: message". */
static struct slice fit(enum dialect dialect, const char *text) {
    struct value *fitted = fit_slice(dialect, slice_of(text));
    return fitted ? json_text(&arena, fitted)
                  : arena_printf(&arena, "%s: %s", error.kind->code, error.message);
}

#define assert_typed(text, expected) assert_slice_equal(fit(DIALECT_TYPED, text), expected)
#define assert_query(text, expected) assert_slice_equal(fit(DIALECT_QUERY, text), expected)
#define assert_config(text, expected) assert_slice_equal(fit(DIALECT_CONFIG, text), expected)

TEST(typed_input_loses_nulls_and_unknown_members) {
    assert_typed("{\"Other\":1,\"Text\":null,\"Count\":5.0,\"Tags\":{\"a\":null},\"Names\":[null,\"x\"]}",
                 "{\"Count\":5,\"Names\":[\"x\"],\"Tags\":{}}");
    assert_typed("{\"Tags\":{\"a\":\"1\",\"b\":\"2\",\"a\":\"3\"}}", "{\"Tags\":{\"b\":\"2\",\"a\":\"3\"}}");
    assert_typed("{\"When\":1.5,\"Ratio\":2}", "{\"Ratio\":2,\"When\":1.5}");
}

TEST(typed_input_of_the_wrong_type_is_malformed) {
    assert_typed("{\"Count\":\"5\"}", "MalformedInput: STRING_VALUE cannot be converted to Integer");
    assert_typed("{\"Count\":5.5}", "MalformedInput: NUMBER_VALUE cannot be converted to Integer");
    assert_typed("{\"Count\":1e300}", "MalformedInput: NUMBER_VALUE cannot be converted to Integer");
    assert_typed("{\"Text\":5}", "MalformedInput: NUMBER_VALUE cannot be converted to String");
    assert_typed("{\"Names\":{}}", "MalformedInput: START_OBJECT cannot be converted to List");
    assert_typed("{\"Entries\":[[]]}", "MalformedInput: START_ARRAY cannot be converted to Structure");
    assert_typed("{\"Entries\":[{}]}", "MissingParameter: The request must contain the parameter Id.");
}

TEST(config_input_is_lenient_about_types_and_strict_about_names) {
    assert_config("{\"count\":\"7\",\"Flag\":\"True\",\"Tags\":{\"n\":60,\"p\":{\"a\":true}}}",
                  "{\"Count\":7,\"Flag\":true,\"Tags\":{\"n\":\"60\",\"p\":\"{\\\"a\\\":true}\"}}");
    assert_config("{\"Cuont\":7}", "InvalidParameterValue: Unknown parameter Cuont.");
}

TEST(query_lists_take_gaps_any_order_and_no_index) {
    assert_query("Name.10=c&Name.9=b&Name.1=a", "{\"Names\":[\"a\",\"b\",\"c\"]}");
    assert_query("Name=All", "{\"Names\":[\"All\"]}");
    assert_query("Name.1=b&Name=a", "{\"Names\":[\"a\",\"b\"]}");
    assert_query("Names=", "{\"Names\":[]}");
    assert_query("Names.member.2=b&Names.member.1=", "{\"Names\":[\"\",\"b\"]}");
    assert_query("Shared.1=x", "{\"Aliases\":[\"x\"],\"OtherAliases\":[\"x\"]}");
}

TEST(query_maps_take_each_spelling) {
    assert_query("Tags.entry.1.key=a.b&Tags.entry.1.value=1&Tags.entry.2.Name=c&Tags.entry.2.Value=",
                 "{\"Tags\":{\"a.b\":\"1\",\"c\":\"\"}}");
    assert_query("Tags.Key=a&Tags.Value=1", "{\"Tags\":{\"a\":\"1\"}}");
    assert_query("Tags.1.Key=a", "MissingParameter: The request must contain the parameter Tags.N.Value.");
}

TEST(query_scalars_are_converted) {
    assert_query("Text=a+b%2B%C3%A9&&Count=-3&Flag=false&Ratio=0.25&When=1970-01-01T01:00:01.5%2B01:00",
                 "{\"Text\":\"a b+\xc3\xa9\",\"Count\":-3,\"Flag\":false,\"Ratio\":0.25,\"When\":1.5}");
    assert_query(
        "Count=0x10",
        "InvalidParameterValue: Value 0x10 for parameter Count is invalid. Reason: Must be an integer.");
    assert_query("Entries.1.Id=a&Entries.1.Attribute.1.Name=n&Entries.1.Attribute.1.Value.Data=!",
                 "InvalidParameterValue: Value for parameter Data is invalid. Reason: Must be valid base64.");
}

TEST(a_bad_form_names_its_fault) {
    assert_query("Text=%FF", "MalformedInput: The parameter Text is not valid UTF-8.");
    assert_query("Text=5%", "MalformedInput: The parameter Text has a % that two hex digits do not follow; "
                            "write a percent sign as %25.");
    assert_query("Text=a&Text.x=1&Text=b",
                 "MalformedInput: The parameter Text is given twice, with different values.");
    assert_query("Text=a&Text=a", "{\"Text\":\"a\"}");
    assert_query("a.b.c.d.e.f.g.h.i.j.k.l=", "{}");
    assert_query(
        "a.b.c.d.e.f.g.h.i.j.k.l.m=",
        "MalformedInput: The name of the parameter a.b.c.d.e.f.g.h.i.j.k.l.m has more than 12 parts.");
}

TEST(a_form_may_have_parameters_up_to_the_limit) {
    struct buffer form = {0};
    for (int i = FORM_PARAMETERS_MAX / 2; i > 0; i--)
        buffer_printf(&form, "Tags.%d.Key=k%d&Tags.%d.Value=&", i, i, i);
    assert_int_equal(value_count(value_get(fit_slice(DIALECT_QUERY, buffer_slice(&form)), "Tags")),
                     FORM_PARAMETERS_MAX / 2);
    buffer_add(&form, S("Text=x"));
    assert_null(fit_slice(DIALECT_QUERY, buffer_slice(&form)));
    assert_string_equal(error.message, "The request has more than 30000 parameters.");
    buffer_free(&form);
}

static struct slice random_text(struct rng *rng) {
    static const char *const PIECES[] = {"a", "1", ".",   "&",  "=",  "+",
                                         " ", "%", "%41", "\r", "\"", "\xf0\x9f\x98\x80"};
    struct buffer text = {0};
    for (uint64_t n = rng_below(rng, 8); n; n--)
        buffer_add(&text, slice_of(PIECES[rng_below(rng, COUNT_OF(PIECES))]));
    return arena_take_buffer(&arena, &text);
}

struct form_builder {
    struct rng rng;
    struct slice pairs[200];
    size_t count;
};

/* At a random place among the others. */
static void add_pair(struct form_builder *b, struct slice prefix, const char *name, struct slice value) {
    struct buffer pair = {0};
    buffer_printf(&pair, "%.*s.%s=", SLICE_ARG(prefix), name);
    percent_write(&pair, value, NULL);
    size_t place = rng_below(&b->rng, b->count + 1);
    b->pairs[b->count++] = b->pairs[place];
    b->pairs[place] = arena_take_buffer(&arena, &pair);
}

static void add_random_entry(struct form_builder *b, struct value *entry, struct slice prefix) {
    value_add_text(&arena, entry, "Id", random_text(&b->rng));
    add_pair(b, prefix, "Id", value_text(entry, "Id"));
    for (int i = (int)rng_below(&b->rng, 4); i; i--) {
        struct slice at = arena_printf(&arena, "%s.Attribute.%d", prefix.ptr, i), data = random_text(&b->rng);
        struct slice name = arena_printf(&arena, "%d%s", i, random_text(&b->rng).ptr);
        struct value *attribute =
            value_add(&arena, value_ensure(&arena, entry, "Attributes", VALUE_MAP), name.ptr, VALUE_OBJECT);
        value_add(&arena, attribute, "Data", VALUE_BYTES)->text = data;
        add_pair(b, at, "Name", name);
        add_pair(b, at, "Value.Data", base64_encode(&arena, data));
    }
}

TEST(any_input_means_the_same_as_a_shuffled_form_and_as_json) {
    for (uint64_t seed = 1; seed <= 300; seed++) {
        struct form_builder b = {.rng = {seed}};
        struct value *meant = value_new(&arena, VALUE_OBJECT),
                     *entries = value_add(&arena, meant, "Entries", VALUE_LIST);
        for (int n = 1 + (int)rng_below(&b.rng, 12), index = 0; n; n--) {
            index += 1 + (int)rng_below(&b.rng, 30);
            add_random_entry(&b, value_add(&arena, entries, NULL, VALUE_OBJECT),
                             arena_printf(&arena, "Entries.member.%d", index));
        }
        struct buffer form = {0};
        for (size_t i = 0; i < b.count; i++) buffer_printf(&form, "%s&", b.pairs[i].ptr);

        struct value *from_form = fit_slice(DIALECT_QUERY, arena_take_buffer(&arena, &form));
        if (!value_equal(from_form, meant) ||
            !value_equal(fit_slice(DIALECT_TYPED, json_text(&arena, meant)), meant) ||
            !value_equal(shape_fit(&arena, SHAPE, from_form, DIALECT_TYPED, &error), meant))
            fail_msg("seed %d", (int)seed);
        arena_free(&arena);
    }
}

static struct slice as_xml(const char *action, const struct value *v) {
    static const struct xml_flattening FLATTENINGS[] = {
        {"Flat", "Names", "Name"}, {"Flat", "Tags", "Tag", "Key"}, {0}};
    struct buffer out = {0};
    xml_write(&(struct xml_writer){&out, FLATTENINGS, slice_of(action)}, S("R"), v);
    return arena_take_buffer(&arena, &out);
}

TEST(xml_collections_are_flattened_only_where_the_service_says) {
    struct value *v = fit_slice(DIALECT_QUERY, S("Count=1&When=0&Name.1=a&Name.2=&Tags.Key=k&Tags.Value=v"));
    assert_slice_equal(as_xml("Flat", v),
                       "<R><Count>1</Count><When>1970-01-01T00:00:00.000Z</When><Name>a</Name><Name/>"
                       "<Tag><Key>k</Key><Value>v</Value></Tag></R>");
    assert_slice_equal(
        as_xml("Other", v),
        "<R><Count>1</Count><When>1970-01-01T00:00:00.000Z</When><Names><member>a</member><member/></Names>"
        "<Tags><entry><key>k</key><value>v</value></entry></Tags></R>");
}

TEST(xml_text_stays_text) {
    assert_slice_equal(as_xml("", value_new_text(&arena, S("<a>&\"\r\n\t"))),
                       "<R>&lt;a&gt;&amp;&quot;&#xD;\n\t</R>");
    assert_slice_equal(as_xml("", value_new_text(&arena, S("\0\x1f\uffff\ufffe\uff01"))),
                       "<R>\ufffd\ufffd\ufffd\ufffd\uff01</R>");
}

static int free_arena(UNUSED void **state) {
    arena_free(&arena);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(typed_input_loses_nulls_and_unknown_members),
        cmocka_unit_test(typed_input_of_the_wrong_type_is_malformed),
        cmocka_unit_test(config_input_is_lenient_about_types_and_strict_about_names),
        cmocka_unit_test(query_lists_take_gaps_any_order_and_no_index),
        cmocka_unit_test(query_maps_take_each_spelling),
        cmocka_unit_test(query_scalars_are_converted),
        cmocka_unit_test(a_bad_form_names_its_fault),
        cmocka_unit_test(a_form_may_have_parameters_up_to_the_limit),
        cmocka_unit_test(any_input_means_the_same_as_a_shuffled_form_and_as_json),
        cmocka_unit_test(xml_collections_are_flattened_only_where_the_service_says),
        cmocka_unit_test(xml_text_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
