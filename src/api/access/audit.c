/* The audit trail: a log line for each denial and each change, its facts as one JSON object. */
#include "api/access/inquiry.h"
#include "base/json.h"
#include "base/log.h"

/* What a line's texts may take before escaping; little enough that the log never cuts a line short. */
enum { FACT_BYTES_MAX = 256, LINE_BYTES_MAX = 1900 };

/* Members of an input that say what a change was about, and hold nothing secret. */
static const char *const DETAILS[] = {"AccessKeyId",   "Status",        "PolicyArn",       "PolicyName",
                                      "VersionId",     "NewUserName",   "RoleSessionName", "Label",
                                      "AttributeName", "DestinationArn"};

struct slice reason_for(struct arena *a, enum decision decision, struct slice permission) {
    static const char *const POLICIES[] = {
        [NO_IDENTITY_ALLOWS] = "identity-based", [NO_RESOURCE_ALLOWS] = "resource-based",
        [NO_SESSION_ALLOWS] = "session",         [IDENTITY_DENIES] = "an identity-based",
        [RESOURCE_DENIES] = "a resource-based",  [SESSION_DENIES] = "a session"};
    return decision >= IDENTITY_DENIES
               ? arena_printf(a, "with an explicit deny in %s policy", POLICIES[decision])
               : arena_printf(a, "because no %s policy allows the %.*s action", POLICIES[decision],
                              SLICE_ARG(permission));
}

struct slice principal_name(const struct rights *rights) {
    if (rights->principal.service.ptr) return rights->principal.service;
    return rights->principal.arn.ptr ? rights->principal.arn : S("anonymous");
}

/* The text is the caller's, so it may be of any length and need not be UTF-8. */
static void add_fact(struct buffer *line, const char *name, struct slice text) {
    if (!text.ptr) return;
    struct error cleaned;
    error_set(&cleaned, &ERROR_INTERNAL, "%.*s", SLICE_ARG(slice_head(text, FACT_BYTES_MAX)));
    size_t before = line->len;
    buffer_printf(line, "%c\"%s\":", before ? ',' : '{', name);
    json_write_text(line, slice_of(cleaned.message));
    if (line->len > LINE_BYTES_MAX) line->len = before;
}

static void write_line(struct buffer *line, const char *event) {
    log_line("audit", "%s %.*s}", event, SLICE_ARG(buffer_slice(line)));
    buffer_free(line);
}

static void add_caller(struct buffer *line, struct slice name, const struct identity *who,
                       const struct call *call) {
    add_fact(line, "who", name);
    add_fact(line, "key", who->key_id);
    add_fact(line, "for", who->source_arn);
    if (call) add_fact(line, "from", call->source_ip);
}

void audit_denial(const struct inquiry *q, struct slice permission, enum decision decision) {
    if (!q->server->audit) return;
    struct buffer line = {0};
    add_caller(&line, principal_name(q->rights), &q->rights->identity, q->request ? q->request->call : NULL);
    add_fact(&line, "action", permission);
    add_fact(&line, "why", reason_for(q->question.arena, decision, permission));
    add_fact(&line, "resource", q->question.resource);
    write_line(&line, "denied");
}

void audit_stranger(const struct call *call, struct slice key_id) {
    struct buffer line = {0};
    add_fact(&line, "why", slice_of(call->error.kind->code));
    add_fact(&line, "from", call->source_ip);
    add_fact(&line, "key", key_id);
    write_line(&line, "refused");
}

void audit_change(const struct request *r) {
    const struct call *call = r->call;
    bool by_server = call->caller.kind == IDENTITY_SERVER;
    if (!r->server->audit || (by_server && call->dialect != DIALECT_CONFIG)) return;
    struct buffer line = {0}, names = {0};
    add_caller(&line, by_server ? S("config file") : principal_name(rights_of_caller(r)), &call->caller,
               call);
    add_fact(&line, "action", arena_printf(r->arena, "%s:%s", r->service->wire.name, r->action->name));
    add_fact(&line, "resource", request_arn(r));
    for (size_t i = 0; i < COUNT_OF(DETAILS); i++)
        add_fact(&line, DETAILS[i], value_text(r->input, DETAILS[i]));
    add_fact(&line, "AccessKeyId", value_text(value_get(r->output, "AccessKey"), "AccessKeyId"));
    VALUE_EACH(attribute, value_get(r->input, "Attributes"))
        buffer_printf(&names, "%s%.*s", names.len ? " " : "", SLICE_ARG(attribute->key));
    if (names.len) add_fact(&line, "Attributes", buffer_slice(&names));
    buffer_free(&names);
    write_line(&line, "changed");
}
