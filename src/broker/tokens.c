#include "broker/tokens.h"

#include <openssl/evp.h>

#include "base/bytes.h"
#include "broker/internal.h"

/* Three bytes of version, which in base64 read "AQEB" as Amazon's handles do; 26 of fields; the MAC. */
enum { VERSION = 0x010101, SIGNED_BYTES = 29, MAC_BYTES = 16, HANDLE_BYTES = SIGNED_BYTES + MAC_BYTES };
enum { HANDLE_CHARS = HANDLE_BYTES / 3 * 4 };

struct slice receipt_encode(const struct broker *b, struct arena *a, const struct receipt *receipt) {
    char bytes[HANDLE_BYTES], *at = put_uint(bytes, VERSION, 3);
    at = put_uint(at, receipt->queue_id, 8);
    at = put_uint(at, receipt->sequence, 8);
    at = put_uint(at, receipt->receive_count, 4);
    at = put_uint(at, (uint64_t)receipt->received_ms, 6);
    keyed_hash_wide(b->receipt_key, slice_at(bytes, SIGNED_BYTES), (uint8_t *)at);
    return base64_encode(a, slice_at(bytes, sizeof bytes));
}

bool receipt_decode(const struct broker *b, struct slice handle, struct receipt *receipt) {
    uint8_t bytes[HANDLE_BYTES], mac[MAC_BYTES];
    if (handle.len < HANDLE_CHARS ||
        EVP_DecodeBlock(bytes, (const uint8_t *)handle.ptr, HANDLE_CHARS) != HANDLE_BYTES)
        return false;
    keyed_hash_wide(b->receipt_key, slice_at(bytes, SIGNED_BYTES), mac);

    struct reader r = {slice_at(bytes, sizeof bytes)};
    uint64_t version = read_uint(&r, 3);
    receipt->queue_id = read_uint(&r, 8);
    receipt->sequence = read_uint(&r, 8);
    receipt->receive_count = (uint32_t)read_uint(&r, 4);
    receipt->received_ms = (int64_t)read_uint(&r, 6);
    return secret_equal(r.rest, slice_at(mac, sizeof mac)) && version == VERSION;
}

/* A keyed hash of a number that never repeats, so no id needs storing, and ids tell nothing of the traffic.
 */
struct slice broker_message_id(const struct broker *b, struct arena *a, uint64_t identity) {
    char number[8], text[UUID_TEXT_LEN];
    uint8_t hash[16];
    put_uint(number, identity, sizeof number);
    keyed_hash_wide(b->id_key, slice_at(number, sizeof number), hash);
    uuid_write(text, hash);
    return arena_copy(a, slice_at(text, sizeof text));
}
