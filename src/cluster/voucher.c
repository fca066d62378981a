/* A voucher is an HMAC in hex, then a nonce in hex, two digits for "https" and "secure", and the client's
 * address. The HMAC covers the rest and the request's signature, which in turn covers the request. */
#include "cluster/voucher.h"

#include "base/encoding.h"

enum { MAC_TEXT_LEN = 2 * SHA256_LEN, NONCE_LEN = 8, NONCE_TEXT_LEN = 2 * NONCE_LEN };

static struct slice mac_of(const struct hmac_key *key, struct arena *a, struct slice text) {
    uint8_t mac[SHA256_LEN];
    hmac_sign(key, text, mac);
    return hex_encode(a, slice_at(mac, sizeof mac));
}

static struct slice sign(const struct hmac_key *key, struct arena *a, const struct http_exchange *x,
                         struct slice client) {
    return mac_of(key, a,
                  arena_printf(a, "voucher\n%.*s\n%.*s\n%.*s", SLICE_ARG(client), SLICE_ARG(x->query),
                               SLICE_ARG(http_header(x, S("authorization")))));
}

struct slice voucher_write(const struct hmac_key *key, struct arena *a, const struct http_exchange *x) {
    struct slice nonce_text = hex_random(a, NONCE_LEN);
    struct slice client = arena_printf(a, "%.*s%d%d%.*s", SLICE_ARG(nonce_text), x->https, x->secure,
                                       SLICE_ARG(x->client_address));
    struct slice mac = sign(key, a, x, client);
    return arena_printf(a, "%.*s%.*s", SLICE_ARG(mac), SLICE_ARG(client));
}

bool voucher_accept(const struct hmac_key *key, struct slice voucher, struct http_exchange *x) {
    struct slice mac, nonce, flags;
    if (!slice_split(&voucher, MAC_TEXT_LEN, &mac) || !secret_equal(mac, sign(key, x->arena, x, voucher)) ||
        !slice_split(&voucher, NONCE_TEXT_LEN, &nonce) || !slice_split(&voucher, 2, &flags))
        return false;
    x->https = flags.ptr[0] == '1';
    x->secure = flags.ptr[1] == '1' && x->secure; /* on both legs */
    x->client_address = voucher.len ? voucher : NO_SLICE;
    return true;
}

struct slice receipt_write(const struct hmac_key *key, struct arena *a, struct slice voucher, bool taken) {
    return mac_of(key, a, arena_printf(a, "receipt\n%d\n%.*s", taken, SLICE_ARG(voucher)));
}
