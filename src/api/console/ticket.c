#include "api/console/ticket.h"

#include <sodium.h>

#include "api/access.h"
#include "base/encoding.h"
#include "base/json.h"

#define SPENT_KIND "spent-tickets"

enum { URL_SAFE = sodium_base64_VARIANT_URLSAFE_NO_PADDING, SPENT_MAX = 100, TICKET_LEN_MAX = 16 * KIB };

const struct error_kind ERROR_SIGNED_OUT = {"SignedOut", "sluice#SignedOut", 401};

static void derive_key(struct api *api, uint8_t key[KEY_LEN]) {
    broker_derive_key(api_options(api)->broker, "console tickets", key);
}

/* Ties a ticket to the secret that earned it. A role's session has none: the dispatcher sees to its end. */
static bool mark_of_secret(struct ticket_office office, const struct identity *identity, int64_t *mark) {
    const struct api_options *server = api_options(office.api);
    struct slice secret = NO_SLICE;
    struct identity holder;
    struct error ignored;
    uint8_t key[KEY_LEN];
    if (identity->kind == IDENTITY_ROOT)
        secret = arena_printf(office.arena, "%s\n%s", server->root_key_id, server->root_secret);
    if (identity->kind == IDENTITY_USER &&
        !access_find_key(office.api, office.executor, office.arena, identity->key_id, NO_SLICE, &holder,
                         &secret, &ignored))
        return false;
    broker_derive_key(server->broker, "console marks", key);
    *mark = (int64_t)(keyed_hash(key, secret.ptr ? secret : S("")) >> 1);
    return true;
}

struct slice ticket_issue(struct ticket_office office, const struct identity *identity,
                          struct slice bound_to) {
    struct arena *a = office.arena;
    struct value *content = identity_to_value(a, identity);
    int64_t mark = 0;
    uint8_t key[KEY_LEN];
    if (mark_of_secret(office, identity, &mark)) value_add_int(a, content, "Mark", mark);
    value_add_int(a, content, "At", broker_wall_ms(api_options(office.api)->broker));

    struct slice plain = json_text(a, content);
    size_t box_len = plain.len + BOX_OVERHEAD, text_size = sodium_base64_encoded_len(box_len, URL_SAFE);
    char *box = arena_alloc(a, box_len);
    derive_key(office.api, key);
    box_seal(key, bound_to, plain, box);
    return slice_of(
        sodium_bin2base64(arena_alloc(a, text_size), text_size, (const uint8_t *)box, box_len, URL_SAFE));
}

/* An owner's document maps the ids of its latest spent tickets to when they were issued. Tickets issued up to
 * `Floor` count as spent too, which bounds it. */
static bool is_spent(const struct value *record, const struct ticket *ticket) {
    return ticket->issued_ms <= value_int(record, "Floor", 0) ||
           value_find(value_get(record, "Spent"), ticket->id);
}

static const struct value *record_of(struct broker *b, struct arena *a, const struct ticket *ticket) {
    const struct document *record = catalog_get(b, a, SPENT_KIND, ticket->owner);
    return record ? record->value : value_new(a, VALUE_OBJECT);
}

bool ticket_open(struct ticket_office office, struct slice text, struct slice bound_to, int64_t life_ms,
                 struct ticket *ticket) {
    struct arena *a = office.arena;
    struct broker *b = api_options(office.api)->broker;
    if (!text.len || text.len > TICKET_LEN_MAX) return false;
    char *box = arena_alloc(a, text.len), *plain = arena_alloc(a, text.len);
    size_t box_len = 0;
    uint8_t key[KEY_LEN];
    derive_key(office.api, key);
    if (sodium_base642bin((uint8_t *)box, text.len, text.ptr, text.len, NULL, &box_len, NULL, URL_SAFE) !=
            0 ||
        box_len < BOX_OVERHEAD || !box_open(key, bound_to, slice_at(box, box_len), plain))
        return false;

    struct error ignored;
    const struct value *content = json_parse(a, slice_at(plain, box_len - BOX_OVERHEAD), &ignored);
    struct identity identity = identity_from_value(content);
    *ticket = (struct ticket){identity, hex_encode(a, slice_at(box, CIPHER_NONCE_LEN)),
                              slice_before(identity.id, ':'), value_int(content, "At", 0)};
    int64_t mark = 0;
    return broker_wall_ms(b) < ticket->issued_ms + life_ms && mark_of_secret(office, &identity, &mark) &&
           mark == value_int(content, "Mark", -1) && !is_spent(record_of(b, a, ticket), ticket);
}

bool ticket_spend(struct broker *b, struct arena *a, const struct ticket *ticket, struct error *error) {
    struct value *record = value_copy(a, record_of(b, a, ticket));
    if (is_spent(record, ticket))
        return refuse(error, &ERROR_SIGNED_OUT, "This link or session has been used already.");
    struct value *spent = value_ensure(a, record, "Spent", VALUE_OBJECT);
    if (spent->count == SPENT_MAX) {
        value_set_int(a, record, "Floor", MAX(value_int(record, "Floor", 0), spent->first->integer));
        value_remove(spent, spent->first);
    }
    value_append(spent, ticket->id, value_new(a, VALUE_INT))->integer = ticket->issued_ms;
    return catalog_put(b, SPENT_KIND, ticket->owner, record, error);
}

bool check_may_sign_in(const struct identity *identity, struct error *error) {
    return !identity->service.ptr ||
           refuse(error, &ERROR_ACCESS_DENIED,
                  "A function's or worker's credentials cannot sign in to the console.");
}
