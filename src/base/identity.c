#include "base/identity.h"

struct value *identity_to_value(struct arena *a, const struct identity *identity) {
    struct value *v = value_new(a, VALUE_OBJECT);
    value_add_int(a, v, "Kind", identity->kind);
    value_add_text(a, v, "Id", identity->id);
    value_add_text(a, v, "Name", identity->name);
    value_add_text(a, v, "Key", identity->key_id);
    value_add_text(a, v, "Service", identity->service);
    value_add_text(a, v, "Source", identity->source_arn);
    value_add_text(a, v, "Policies", identity->session_policies);
    value_add_int(a, v, "Issued", identity->issued_ms);
    value_add_int(a, v, "Expires", identity->expires_ms);
    return v;
}

struct identity identity_from_value(const struct value *v) {
    int64_t kind = value_int(v, "Kind", IDENTITY_NOBODY);
    return (struct identity){kind > 0 && kind <= IDENTITY_SERVER ? (enum identity_kind)kind : IDENTITY_NOBODY,
                             value_text(v, "Id"),
                             value_text(v, "Name"),
                             value_text(v, "Key"),
                             value_text(v, "Service"),
                             value_text(v, "Source"),
                             value_text(v, "Policies"),
                             value_int(v, "Issued", 0),
                             value_int(v, "Expires", 0)};
}

struct identity identity_copy(struct arena *a, const struct identity *identity) {
    return identity_from_value(value_copy(a, identity_to_value(a, identity)));
}
