#include "api/paging.h"

#include "base/bytes.h"
#include "base/encoding.h"

enum { MAC_BYTES = 8 };

static uint64_t mac_of(const struct request *r, struct slice name) {
    uint8_t key[KEY_LEN];
    broker_derive_key(r->broker, arena_printf(r->arena, "pages of %s", r->action->name).ptr, key);
    return keyed_hash(key, name);
}

struct slice page_token_make(const struct request *r, struct slice last_name) {
    char *bytes = arena_alloc(r->arena, MAC_BYTES + last_name.len);
    put_bytes(put_uint(bytes, mac_of(r, last_name), MAC_BYTES), last_name);
    return base64_encode(r->arena, slice_at(bytes, MAC_BYTES + last_name.len));
}

bool page_token_read(const struct request *r, struct slice token, struct slice *last_name) {
    struct slice mac;
    *last_name = NO_SLICE;
    return !token.ptr ||
           (base64_decode(r->arena, token, last_name) && slice_split(last_name, MAC_BYTES, &mac) &&
            load_uint(mac.ptr, MAC_BYTES) == mac_of(r, *last_name));
}
