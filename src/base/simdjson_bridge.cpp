#include "base/simdjson_bridge.h"

#include <simdjson.h>

namespace {

using simdjson::dom::element;
using simdjson::dom::element_type;

/* A parser's buffers are several times its largest document, so only one for usual sizes is kept. */
constexpr size_t KEPT_PARSER_BYTES = size_t{2} << 20;

json_event describe(element value) {
    json_event event{};
    switch (value.type()) {
    case element_type::NULL_VALUE: event.type = JSON_NULL; break;
    case element_type::ARRAY: event.type = JSON_LIST; break;
    case element_type::OBJECT: event.type = JSON_OBJECT; break;
    case element_type::BOOL:
        event.type = JSON_BOOL;
        event.integer = value.get_bool().value_unsafe();
        break;
    case element_type::INT64:
        event.type = JSON_INT;
        event.integer = value.get_int64().value_unsafe();
        break;
    case element_type::STRING:
        event.type = JSON_TEXT;
        event.text = value.get_c_str().value_unsafe();
        event.text_len = value.get_string_length().value_unsafe();
        break;
    default: event.type = JSON_REAL; event.real = value.get_double().value_unsafe();
    }
    return event;
}

bool walk(element value, std::string_view key, void *parent, json_listener *listener, void *context) {
    json_event event = describe(value);
    event.key = key.data();
    event.key_len = key.size();
    void *self = listener(context, parent, &event);
    if (!self) return false;
    if (event.type == JSON_LIST) {
        simdjson::dom::array items = value.get_array().value_unsafe();
        for (element item : items)
            if (!walk(item, {}, self, listener, context)) return false;
    } else if (event.type == JSON_OBJECT) {
        simdjson::dom::object members = value.get_object().value_unsafe();
        for (auto member : members)
            if (!walk(member.value, member.key, self, listener, context)) return false;
    }
    return true;
}

} // namespace

const char *json_walk(const char *text, size_t len, size_t depth_max, json_listener *listener,
                      void *context) {
    thread_local simdjson::dom::parser kept;
    simdjson::dom::parser single_use;
    simdjson::dom::parser &parser = len <= KEPT_PARSER_BYTES ? kept : single_use;

    simdjson::error_code error = simdjson::SUCCESS;
    if (parser.max_depth() != depth_max + 1) error = parser.allocate(len, depth_max + 1);
    element root;
    if (!error) error = parser.parse(text, len).get(root);
    if (error) return simdjson::error_message(error);
    walk(root, {}, nullptr, listener, context);
    return nullptr;
}

bool is_utf8(const char *text, size_t len) { return simdjson::validate_utf8(text, len); }
