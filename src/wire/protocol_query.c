/* Query: a form in, and XML out, or the same envelope in JSON for a client that asks for it. */
#include "base/json.h"
#include "wire/form.h"
#include "wire/protocol.h"
#include "wire/xml.h"

static const struct error_kind ERROR_MISSING_ACTION = {"MissingAction",
                                                       "com.amazon.coral.service#MissingAction", 400};

/* Not every client signs Content-Type, so changing it may get a request refused but never read another way:
 * a request with a target is not a form, and a body is never ignored. */
static bool recognises(const struct wire_request *request) {
    if (request->target.ptr || !(slice_is(request->method, "POST") || slice_is(request->method, "GET")))
        return false;
    return request->body.len
               ? slice_equal_nocase(request->content_type, S("application/x-www-form-urlencoded"))
               : form_find(request->query, S("Action")).ptr != NULL;
}

static bool decode(const struct wire_request *request, struct call *call, struct slice *version) {
    call->dialect = DIALECT_QUERY;
    call->input = form_parse(call->arena, request->query, request->body, &call->error);
    if (!call->input) return false;
    call->action = value_text(call->input, "Action");
    *version = value_text(call->input, "Version");
    return call->action.len ||
           refuse(&call->error, &ERROR_MISSING_ACTION, "The request must contain the parameter Action.");
}

static struct slice action_with(const struct wire_reply *reply, struct slice suffix) {
    char *name = arena_alloc(reply->arena, reply->action.len + suffix.len);
    memcpy(mempcpy(name, reply->action.ptr, reply->action.len), suffix.ptr, suffix.len);
    return slice_at(name, reply->action.len + suffix.len);
}

/* A node with the same content and no parent. */
static struct value *alias(struct arena *a, const struct value *v) {
    return memcpy(arena_alloc(a, sizeof *v), v, sizeof *v);
}

static struct value *result_envelope(const struct wire_reply *reply, const struct value *output) {
    struct arena *a = reply->arena;
    struct value *envelope = value_new(a, VALUE_OBJECT);
    if (output) value_append(envelope, action_with(reply, S("Result")), alias(a, output));
    value_add_text(a, value_add(a, envelope, "ResponseMetadata", VALUE_OBJECT), "RequestId",
                   reply->request_id);
    return envelope;
}

static struct xml_writer writer_for(const struct wire_reply *reply) {
    return (struct xml_writer){reply->body, reply->service ? reply->service->flattenings : NULL,
                               reply->action};
}

static void write_document(struct wire_reply *reply, struct slice root, const struct value *envelope) {
    struct xml_writer w = writer_for(reply);
    reply->content_type = S("text/xml");
    buffer_add(w.out, S("<?xml version=\"1.0\"?><"));
    buffer_add(w.out, root);
    if (reply->service && reply->service->xml_namespace) {
        buffer_add(w.out, S(" xmlns=\""));
        buffer_add(w.out, slice_of(reply->service->xml_namespace));
        buffer_add_char(w.out, '"');
    }
    buffer_add_char(w.out, '>');
    VALUE_EACH(member, envelope) xml_write(&w, member->key, member);
    buffer_add(w.out, S("</"));
    buffer_add(w.out, root);
    buffer_add_char(w.out, '>');
}

static void write_xml_result(struct wire_reply *reply, const struct value *output) {
    write_document(reply, action_with(reply, S("Response")), result_envelope(reply, output));
}

static void write_xml_error(struct wire_reply *reply, const struct error *error) {
    struct arena *a = reply->arena;
    struct value *envelope = value_new(a, VALUE_OBJECT),
                 *details = value_add(a, envelope, "Error", VALUE_OBJECT);
    value_add_text(a, details, "Type", slice_of(error_culprit(error->kind)));
    value_add_text(a, details, "Code", slice_of(error->kind->code));
    value_add_text(a, details, "Message", slice_of(error->message));
    value_add_text(a, details, "Detail", S(""));
    value_add_text(a, envelope, "RequestId", reply->request_id);
    write_document(reply, S("ErrorResponse"), envelope);
}

const struct protocol PROTOCOL_QUERY = {recognises, decode, write_xml_result, write_xml_error};

static bool recognises_as_json(const struct wire_request *request) {
    return slice_equal_nocase(request->accept, S("application/json")) && recognises(request);
}

/* A copy in which each member has the name that this format gives it. */
static struct value *renamed(struct arena *a, const struct xml_writer *w, const struct value *v) {
    if (v->type != VALUE_OBJECT) return alias(a, v);
    struct value *copy = value_new(a, VALUE_OBJECT);
    VALUE_EACH(member, v) {
        const struct xml_flattening *row = xml_flattening_of(w, member);
        value_append(copy, row && row->in_query_json ? slice_of(row->in_query_json) : member->key,
                     renamed(a, w, member));
    }
    return copy;
}

static void write_json_result(struct wire_reply *reply, const struct value *output) {
    struct xml_writer w = writer_for(reply);
    struct value document = {.type = VALUE_OBJECT};
    value_append(&document, action_with(reply, S("Response")),
                 renamed(reply->arena, &w, result_envelope(reply, output)));
    reply->content_type = S("application/json");
    json_write(reply->body, &document);
}

static void write_json_error(struct wire_reply *reply, const struct error *error) {
    struct arena *a = reply->arena;
    struct value *envelope = value_new(a, VALUE_OBJECT),
                 *details = value_add(a, envelope, "Error", VALUE_OBJECT);
    value_add_text(a, details, "Code", slice_of(error->kind->code));
    value_add_text(a, details, "Message", slice_of(error->message));
    value_add_text(a, details, "Type", slice_of(error_culprit(error->kind)));
    value_add_text(a, envelope, "RequestId", reply->request_id);
    reply->content_type = S("application/json");
    json_write(reply->body, envelope);
}

const struct protocol PROTOCOL_QUERY_AS_JSON = {recognises_as_json, decode, write_json_result,
                                                write_json_error};
