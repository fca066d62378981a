/* The keys that conditions and variables read. Each is worked out only when a policy asks for it. */
#include "api/access/inquiry.h"
#include "base/clock.h"

static struct slice truth(bool is) { return is ? S("true") : S("false"); }
static const struct identity *who(const struct inquiry *q) { return &q->rights->identity; }
static bool is_service(const struct inquiry *q) { return who(q)->kind == IDENTITY_SERVICE; }

static struct slice iso_time(const struct inquiry *q, int64_t wall_ms) {
    char time[ISO_TIME_SIZE];
    iso_time_write(time, wall_ms);
    return arena_printf(q->question.arena, "%.19sZ", time);
}

/* A proxy may withhold the address, but not the path. */
static bool comes_from_outside(const struct inquiry *q) {
    const struct call *call = q->request ? q->request->call : NULL;
    return call && (call->source_ip.ptr || call->path.ptr);
}

/* What the server's own parts send crosses no network. */
struct slice inquiry_secure_transport(const struct inquiry *q) {
    return truth(!comes_from_outside(q) || q->request->call->secure);
}

struct slice inquiry_source_ip(const struct inquiry *q) {
    return q->request ? q->request->call->source_ip : NO_SLICE;
}
static struct slice source_arn(const struct inquiry *q) {
    return is_service(q) ? who(q)->source_arn : NO_SLICE;
}
static struct slice account(const struct inquiry *q) { return slice_of(q->server->account); }
static struct slice source_account(const struct inquiry *q) { return is_service(q) ? account(q) : NO_SLICE; }
static struct slice region(const struct inquiry *q) { return slice_of(q->server->region); }
static struct slice principal_account(const struct inquiry *q) { return q->rights->principal.account; }
static struct slice principal_is_service(const struct inquiry *q) { return truth(is_service(q)); }
static struct slice service_name(const struct inquiry *q) { return q->rights->principal.service; }
static struct slice user_id(const struct inquiry *q) { return who(q)->id; }
static struct slice never(UNUSED const struct inquiry *q) { return S("false"); }

static struct slice user_name(const struct inquiry *q) {
    return who(q)->kind == IDENTITY_USER ? who(q)->name : NO_SLICE;
}

static struct slice principal_arn(const struct inquiry *q) {
    const struct policy_principal *principal = &q->rights->principal;
    return principal->role_arn.ptr ? principal->role_arn : principal->arn;
}

static struct slice principal_type(const struct inquiry *q) {
    static const char *const TYPES[IDENTITY_SERVER + 1] = {
        [IDENTITY_ROOT] = "Account", [IDENTITY_USER] = "User", [IDENTITY_SESSION] = "AssumedRole"};
    return slice_of(TYPES[who(q)->kind]);
}

static struct slice current_time(const struct inquiry *q) {
    return iso_time(q, broker_wall_ms(q->server->broker));
}

static struct slice epoch_time(const struct inquiry *q) {
    return arena_int(q->question.arena, broker_wall_ms(q->server->broker) / 1000);
}

static struct slice token_issue_time(const struct inquiry *q) {
    return who(q)->issued_ms ? iso_time(q, who(q)->issued_ms) : NO_SLICE;
}

/* Whether the identity, the source address and the transport settle a key, so that a verdict may be kept. */
enum steadiness { VARIES, SETTLED };

#define KEY(name, read, steadiness) \
    { {name, sizeof(name) - 1}, read, steadiness }

static const struct {
    struct slice name;
    struct slice (*read)(const struct inquiry *);
    enum steadiness steadiness;
} GLOBAL_KEYS[] = {
    KEY("SourceArn", source_arn, SETTLED),
    KEY("SecureTransport", inquiry_secure_transport, SETTLED),
    KEY("SourceIp", inquiry_source_ip, SETTLED),
    KEY("SourceAccount", source_account, SETTLED),
    KEY("SourceOwner", source_account, SETTLED),
    KEY("username", user_name, SETTLED),
    KEY("userid", user_id, SETTLED),
    KEY("PrincipalArn", principal_arn, SETTLED),
    KEY("PrincipalAccount", principal_account, SETTLED),
    KEY("PrincipalType", principal_type, SETTLED),
    KEY("PrincipalIsAWSService", principal_is_service, SETTLED),
    KEY("PrincipalServiceName", service_name, SETTLED),
    KEY("ViaAWSService", never, SETTLED),
    KEY("CurrentTime", current_time, VARIES),
    KEY("EpochTime", epoch_time, VARIES),
    KEY("TokenIssueTime", token_issue_time, SETTLED),
    KEY("RequestedRegion", region, SETTLED),
    KEY("ResourceAccount", account, SETTLED),
};

static bool take_prefix_nocase(struct slice *text, struct slice prefix) {
    if (!slice_equal_nocase(slice_head(*text, prefix.len), prefix)) return false;
    *text = slice_skip(*text, prefix.len);
    return true;
}

/* Tags that differ only in case are all one key, with several values. */
static const struct value *find_nocase(struct arena *a, const struct value *map, struct slice name) {
    struct value *found = value_new(a, VALUE_LIST);
    VALUE_EACH(member, map) {
        if (!slice_equal_nocase(member->key, name)) continue;
        if (member->type == VALUE_LIST) return member;
        value_add_text(a, found, NULL, value_as_text(member));
    }
    return found->count > 1 ? found : found->first;
}

/* Services take tags as a map, or as a list of Key and Value; and those to remove as a list of keys. */
static const struct value *request_tags(const struct inquiry *q, bool with_removed) {
    struct arena *a = q->question.arena;
    struct value *tags = value_new(a, VALUE_MAP);
    VALUE_EACH(member, q->request ? q->request->input : NULL) {
        if (!slice_equal_nocase(member->key, S("Tags")) && !slice_equal_nocase(member->key, S("TagKeys")))
            continue;
        VALUE_EACH(tag, member) {
            if (member->type != VALUE_LIST)
                value_append(tags, tag->key, value_new_text(a, value_as_text(tag)));
            else if (value_has_members(tag))
                value_append(tags, value_text(tag, "Key"), value_new_text(a, value_text(tag, "Value")));
            else if (with_removed)
                value_append(tags, value_as_text(tag), value_new_text(a, S("")));
        }
    }
    return tags;
}

static const struct value *global_key(const struct inquiry *q, struct slice name,
                                      enum steadiness *steadiness) {
    struct arena *a = q->question.arena;
    for (size_t i = 0; i < COUNT_OF(GLOBAL_KEYS); i++) {
        if (name.len != GLOBAL_KEYS[i].name.len || !slice_equal_nocase(name, GLOBAL_KEYS[i].name)) continue;
        *steadiness = GLOBAL_KEYS[i].steadiness;
        struct slice text = GLOBAL_KEYS[i].read(q);
        return text.ptr ? value_new_text(a, text) : NULL;
    }
    if (take_prefix_nocase(&name, S("PrincipalTag/"))) return find_nocase(a, q->rights->tags, name);
    if (take_prefix_nocase(&name, S("RequestTag/"))) return find_nocase(a, request_tags(q, false), name);
    if (!slice_equal_nocase(name, S("TagKeys"))) return NULL;
    struct value *keys = value_new(a, VALUE_LIST);
    VALUE_EACH(tag, request_tags(q, true)) value_add_text(a, keys, NULL, tag->key);
    return keys;
}

static const struct value *find_key(const struct inquiry *q, struct slice name, enum steadiness *steadiness) {
    struct arena *a = q->question.arena;
    const struct value *given = q->given_keys ? find_nocase(a, q->given_keys, name) : NULL;
    if (given) return given;

    /* Under any prefix: aws:ResourceTag, iam:ResourceTag, autoscaling:ResourceTag. */
    struct slice rest = name, prefix;
    if (!slice_next(&rest, ':', &prefix)) return NULL;
    if (take_prefix_nocase(&rest, S("ResourceTag/")))
        return q->resource ? find_nocase(a, value_get(q->resource->value, "Tags"), rest) : NULL;
    if (slice_equal_nocase(prefix, S("aws"))) return global_key(q, rest, steadiness);

    const struct resource_type *type = q->request ? q->request->action->resource : NULL;
    if (!type || !type->condition_keys) return NULL;
    struct value *keys = value_new(a, VALUE_OBJECT);
    type->condition_keys(q->request, keys);
    return find_nocase(a, keys, name);
}

const struct value *condition_key(struct policy_question *question, struct slice name) {
    struct inquiry *q = CONTAINER_OF(question, struct inquiry, question);
    enum steadiness steadiness = VARIES;
    const struct value *key = find_key(q, name, &steadiness);
    q->read_varying_key |= steadiness == VARIES;
    return key;
}
