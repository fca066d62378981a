#include "base/simdjson_bridge.h"

#include <simdjson.h>

namespace {

using namespace simdjson;
using ondemand::json_type;

/* A parser's buffers are several times its largest document, so only one for usual sizes is kept. */
constexpr size_t KEPT_PARSER_BYTES = size_t{2} << 20;

struct workspace {
    ondemand::parser parser;
    std::string padded;
};

error_code describe_text(ondemand::value &value, json_event &event) {
    std::string_view token = value.raw_json_token(); /* with its quotes, and the white space that follows */
    event.type = JSON_TEXT;
    event.escaped = token.data() + 1;
    event.escaped_len = token.rfind('"') - 1;
    return value.get_raw_json_string().error();
}

error_code describe_number(ondemand::value &value, json_event &event) {
    ondemand::number number;
    event.type = JSON_REAL;
    /* An integer past 64 bits is JSON too. */
    if (value.get_number().get(number)) return value.get_double().get(event.real);
    event.type = number.is_int64() ? JSON_INT : JSON_REAL;
    event.integer = number.is_int64() ? number.get_int64() : 0;
    event.real = number.as_double();
    return SUCCESS;
}

error_code describe(ondemand::value &value, json_event &event) {
    json_type type;
    bool truth = false;
    SIMDJSON_TRY(value.type().get(type));
    switch (type) {
    case json_type::array: event.type = JSON_LIST; return SUCCESS;
    case json_type::object: event.type = JSON_OBJECT; return SUCCESS;
    case json_type::string: return describe_text(value, event);
    case json_type::number: return describe_number(value, event);
    case json_type::boolean:
        if (value.get_bool().get(truth)) return TAPE_ERROR;
        event.type = JSON_BOOL;
        event.integer = truth;
        return SUCCESS;
    default: event.type = JSON_NULL; return value.is_null().get(truth) || !truth ? TAPE_ERROR : SUCCESS;
    }
}

struct walker {
    json_listener *listener;
    void *context;

    error_code walk(simdjson_result<ondemand::value> found, std::string_view key, void *parent,
                    size_t depth_left) const {
        ondemand::value value;
        json_event event{};
        /* NOLINTNEXTLINE(performance-move-const-arg): get() takes only an rvalue */
        SIMDJSON_TRY(std::move(found).get(value));
        SIMDJSON_TRY(describe(value, event));
        event.key = key.data();
        event.key_len = key.size();
        void *self = listener(context, parent, &event);
        if (!self) return CAPACITY;
        if (event.type != JSON_LIST && event.type != JSON_OBJECT) return SUCCESS;
        if (depth_left == 0) return DEPTH_ERROR;

        if (event.type == JSON_LIST) {
            for (auto item : value.get_array()) SIMDJSON_TRY(walk(item, {}, self, depth_left - 1));
            return SUCCESS;
        }
        for (auto member : value.get_object()) {
            SIMDJSON_TRY(member.unescaped_key().get(key));
            SIMDJSON_TRY(walk(member.value(), key, self, depth_left - 1));
        }
        return SUCCESS;
    }

    /* The copy that simdjson needs for its padding is put in brackets, so that the root is a value like any
     * other. */
    error_code walk_text(workspace &space, std::string_view text, size_t depth_max) const {
        space.padded.reserve(text.size() + 2 + SIMDJSON_PADDING);
        space.padded.assign("[").append(text).append("]").append(SIMDJSON_PADDING, ' ');
        ondemand::document document;
        SIMDJSON_TRY(
            space.parser.iterate(space.padded.data(), text.size() + 2, space.padded.size()).get(document));
        size_t roots = 0;
        for (auto root : document.get_array()) {
            if (roots++) return TAPE_ERROR;
            SIMDJSON_TRY(walk(root, {}, nullptr, depth_max));
        }
        bool at_end = document.current_location().error() == OUT_OF_BOUNDS;
        return !at_end ? TAPE_ERROR : roots ? SUCCESS : EMPTY;
    }
};

} // namespace

const char *json_walk(const char *text, size_t len, size_t depth_max, json_listener *listener,
                      void *context) {
    thread_local workspace kept;
    workspace single_use;
    error_code error = walker{listener, context}.walk_text(len <= KEPT_PARSER_BYTES ? kept : single_use,
                                                           {text, len}, depth_max);
    return error ? error_message(error) : nullptr;
}

bool is_utf8(const char *text, size_t len) { return validate_utf8(text, len); }
