/* Prints, as JSON, every action that a client can call and how each service is reached, for the sweep. */
#include <stdio.h>

#include "api/action.h"
#include "base/json.h"
#include "wire/rest.h"

static void add_route(struct arena *a, struct value *out, const struct rest_route *routes,
                      const char *action) {
    for (; routes && routes->method; routes++)
        if (strcmp(routes->action, action) == 0)
            value_add_text(a, out, "route", arena_printf(a, "%s %s", routes->method, routes->path));
}

int main(void) {
    struct arena a = {0};
    struct value *all = value_new(&a, VALUE_OBJECT);
    const struct service *service;
    for (size_t i = 0; (service = api_service(i)); i++) {
        const struct service_wire *wire = &service->wire;
        struct value *out = value_add(&a, all, wire->name, VALUE_OBJECT),
                     *actions = value_add(&a, out, "actions", VALUE_OBJECT);
        value_add_text(&a, out, "json", slice_of(wire->target_prefix));
        value_add_text(&a, out, "json_type", slice_of(wire->json_content_type));
        value_add_text(&a, out, "query", slice_of(wire->query_version));
        value_add_bool(&a, out, "cbor", wire->speaks_cbor);
        value_add_bool(&a, out, "rest", wire->routes);
        for (const struct action *action = service->actions; action->name; action++)
            if (!(action->flags & ACTION_INTERNAL))
                add_route(&a, value_add(&a, actions, action->name, VALUE_OBJECT), wire->routes, action->name);
    }
    puts(json_text(&a, all).ptr);
    arena_free(&a);
    return 0;
}
