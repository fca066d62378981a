#include "api/access.h"

#include "api/access/credentials.h"
#include "api/access/inquiry.h"
#include "api/iam/entities.h"

enum { ARN_SHOWN_MAX = 700 };

static bool is_exempt(const struct request *r) {
    return r->server->no_auth || r->call->caller.kind == IDENTITY_SERVER;
}

static struct inquiry inquiry_for(const struct request *r, struct slice permission, struct slice arn,
                                  const struct document *resource) {
    struct inquiry inquiry = {{r->arena, .action = lower_case(r->arena, permission), arn},
                              r->server,
                              rights_of_caller(r),
                              resource,
                              .request = r};
    inquiry_find_resource_policy(&inquiry);
    return inquiry;
}

static struct slice own_prefix(const struct service *service) {
    const char *prefix = service->access.prefix ? service->access.prefix : service->wire.name;
    return slice_at(prefix, strlen(prefix));
}

static struct slice as_shown(const struct request *r, struct slice permission) {
    const struct service_access *style = &r->service->access;
    struct slice name = permission, prefix;
    if (!slice_next(&name, ':', &prefix) || !slice_equal(prefix, own_prefix(r->service))) return permission;
    if (style->shown_in_lower_case) return lower_case(r->arena, permission);
    return style->prefix_shown ? arena_printf(r->arena, "%s:%.*s", style->prefix_shown, SLICE_ARG(name))
                               : permission;
}

static bool deny(struct request *r, const struct inquiry *inquiry, struct slice permission,
                 enum decision decision) {
    const struct error_kind *kind = r->service->access.denied;
    struct slice shown = as_shown(r, permission);
    audit_denial(inquiry, permission, decision);
    return refuse(r->error, kind ? kind : &ERROR_ACCESS_DENIED,
                  "User: %.*s is not authorized to perform: %.*s on resource: %.*s %s",
                  SLICE_ARG(principal_name(inquiry->rights)), SLICE_ARG(shown),
                  SLICE_ARG(slice_head(inquiry->question.resource, ARN_SHOWN_MAX)),
                  reason_for(r->arena, decision, shown).ptr);
}

static bool require(struct request *r, struct inquiry *inquiry, struct slice permission) {
    enum decision decision = decide(inquiry);
    return decision == ALLOWED || deny(r, inquiry, permission, decision);
}

struct slice request_arn(const struct request *r) {
    const struct resource_type *type = r->action->resource;
    return type && type->arn ? type->arn(r) : S("*");
}

static struct slice whole_permission(const struct request *r) {
    const char *text = r->action->permission ? r->action->permission : r->action->name;
    struct slice name = slice_at(text, strlen(text)), prefix = own_prefix(r->service);
    if (strchr(text, ':')) return name;
    char *whole = arena_alloc(r->arena, prefix.len + 1 + name.len);
    memcpy(mempcpy(mempcpy(whole, prefix.ptr, prefix.len), ":", 1), name.ptr, name.len);
    return slice_at(whole, prefix.len + 1 + name.len);
}

bool access_guard(struct request *r) {
    const struct identity *caller = &r->call->caller;
    const struct document *resource = r->governed_by ? r->governed_by : r->resource;
    unsigned flags = r->action->flags;
    bool closed = flags & ACTION_INTERNAL || (!r->action->permission && !(flags & ACTION_ANY_CALLER));
    if (caller->kind == IDENTITY_SERVER || (r->server->no_auth && !closed)) return true;
    if (caller->kind == IDENTITY_NOBODY && flags & ACTION_BY_LINK) return true;
    if (caller->kind == IDENTITY_ROOT && !closed && resource && !is_role(resource) &&
        (flags & ACTION_REPAIRS || !policy_of_resource(resource)))
        return true;

    struct slice permission = whole_permission(r);
    struct inquiry inquiry = inquiry_for(r, permission, request_arn(r), resource);
    if (!check_still_valid(r->server, caller, inquiry.rights->lapsed, r->error)) {
        audit_denial(&inquiry, permission, NO_IDENTITY_ALLOWS);
        return false;
    }
    if (closed) return deny(r, &inquiry, permission, NO_IDENTITY_ALLOWS);
    return flags & ACTION_ANY_CALLER || require(r, &inquiry, permission);
}

bool access_require(struct request *r, const char *permission, struct slice arn,
                    const struct document *resource) {
    if (is_exempt(r)) return true;
    struct inquiry inquiry = inquiry_for(r, slice_of(permission), arn, resource);
    return require(r, &inquiry, slice_of(permission));
}

bool access_allows(struct request *r, const char *permission, struct slice arn,
                   const struct document *resource) {
    if (is_exempt(r)) return true;
    struct inquiry inquiry = inquiry_for(r, slice_of(permission), arn, resource);
    return decide(&inquiry) == ALLOWED;
}

struct slice access_caller_arn(struct request *r) {
    return principal_name(rights_of_caller(r));
}

static struct slice role_name(struct slice arn_or_name) {
    return slice_contains(arn_or_name, S(":")) ? entity_name_in_arn(&ROLE, arn_or_name) : arn_or_name;
}

bool access_pass_role(struct request *r, struct slice role_arn, const char *service) {
    if (is_exempt(r)) return true;
    struct slice name = role_name(role_arn), permission = S("iam:PassRole");
    const struct document *role = entity_get(r->broker, r->arena, &ROLE, name);
    struct inquiry inquiry =
        inquiry_for(r, permission, entity_arn_or_guess(r->arena, r->server, &ROLE, role, name), role);
    struct value *keys = value_new(r->arena, VALUE_OBJECT);
    value_add_text(r->arena, keys, "iam:PassedToService", slice_of(service));
    inquiry.given_keys = keys;
    return require(r, &inquiry, permission);
}

bool access_check_policy(struct request *r, struct slice text, const struct error_kind *invalid) {
    if (policy_parse(r->arena, text, POLICY_RESOURCE, r->error)) return true;
    r->error->kind = invalid;
    return false;
}

bool access_admits(struct api *api, const struct identity *caller, const char *permission, struct slice arn,
                   const struct document *resource) {
    const struct api_options *server = api_options(api);
    if (server->no_auth) return true;
    struct arena scratch = {0};
    struct inquiry inquiry = {{&scratch, .action = lower_case(&scratch, slice_of(permission)), arn},
                              server,
                              rights_load(server, &scratch, caller),
                              resource,
                              policy_of_resource(resource)};
    enum decision decision = decide(&inquiry);
    if (decision != ALLOWED) audit_denial(&inquiry, slice_of(permission), decision);
    arena_free(&scratch);
    return decision == ALLOWED;
}

bool access_assume_role(struct api *api, struct arena *a, const struct identity *service, struct slice role,
                        struct slice session_name, struct identity *session, struct error *error) {
    const struct api_options *server = api_options(api);
    struct arena scratch = {0};
    struct slice name = role_name(role);
    const struct document *found = entity_get(server->broker, &scratch, &ROLE, name);
    struct slice arn = entity_arn_or_guess(&scratch, server, &ROLE, found, name);
    bool trusted = server->no_auth || (found && role_trusts(server, &scratch, found, service));
    if (trusted) {
        struct identity made = role_session(&scratch, found, name, session_name);
        made.service = service->service;
        made.source_arn = service->source_arn;
        made.issued_ms = broker_wall_ms(server->broker);
        *session = identity_copy(a, &made);
    } else {
        audit_denial(
            &(struct inquiry){{&scratch, .resource = arn}, server, rights_load(server, &scratch, service)},
            S("sts:AssumeRole"), NO_RESOURCE_ALLOWS);
        error_set(error, &ERROR_ACCESS_DENIED, "The role %.*s cannot be assumed by %.*s: %s.",
                  SLICE_ARG(slice_head(role, ARN_SHOWN_MAX)), SLICE_ARG(service->service),
                  found ? "its trust policy does not allow that" : "it does not exist");
    }
    arena_free(&scratch);
    return trusted;
}
