#include "api/routing.h"

#include "api/api.h"
#include "http/limits.h"

static const struct service_wire *find_service(size_t member_offset, struct slice wanted) {
    const struct service_wire *service;
    for (size_t i = 0; wanted.len && (service = api_service_wire(i)); i++)
        if (slice_is(wanted, *(const char *const *)((const char *)service + member_offset))) return service;
    return NULL;
}

const struct service_wire *service_of_target(struct slice target) {
    size_t action_len = slice_after_last(target, '.').len;
    if (action_len == target.len) return NULL;
    return find_service(offsetof(struct service_wire, target_prefix),
                        slice_head(target, target.len - action_len - 1));
}

const struct service_wire *service_of_cbor(struct slice target_prefix) {
    const struct service_wire *service =
        find_service(offsetof(struct service_wire, target_prefix), target_prefix);
    return service && service->speaks_cbor ? service : NULL;
}

const struct service_wire *service_of_scope(struct slice scope_service) {
    return find_service(offsetof(struct service_wire, name), scope_service);
}

const struct service_wire *service_of_query(struct slice version, struct slice scope_service) {
    if (!version.len && !scope_service.len) return api_service_wire(0);
    const struct service_wire *service = find_service(offsetof(struct service_wire, query_version), version);
    if (!service) service = service_of_scope(scope_service);
    return service && service->query_version ? service : NULL;
}

const struct service_wire *service_of_path(struct slice method, struct slice path,
                                           const struct rest_route **route) {
    const struct service_wire *service;
    for (size_t i = 0; path.len > 1 && (service = api_service_wire(i)); i++) {
        *route = rest_route_find(service->routes, method, path);
        if (*route) return service;
    }
    return NULL;
}

size_t service_body_limit(const struct service_wire *service) {
    return service && service->body_bytes_max ? service->body_bytes_max : HTTP_BODY_BYTES_MAX;
}
