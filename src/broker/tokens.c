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

/* An id is a number that never repeats, encrypted: a keyed hash of it, and the number masked by a hash of
 * that. So no id needs storing, an id leads straight to its message, and ids tell nothing of the traffic. The
 * hash lies where a UUID has its fixed bits, and the number's 64 lie around it. */
enum { ID_BYTES = 16, NUMBER_LOW_BYTES = 6, TAG_AT = 6, TAG_BYTES = 8, NUMBER_HIGH_AT = 14 };

static uint64_t mask_for(const struct broker *b, const char id[ID_BYTES]) {
    char tag[TAG_BYTES + 1] = {0}; /* longer than a number, so that no mask is also a tag */
    put_uint(tag, load_uint(id + TAG_AT, TAG_BYTES) & ~UINT64_C(0xc000f0), TAG_BYTES);
    return keyed_hash(b->id_key, slice_at(tag, sizeof tag));
}

static void write_id(const struct broker *b, uint64_t identity, char text[UUID_TEXT_LEN]) {
    char number[8], id[ID_BYTES];
    put_uint(number, identity, sizeof number);
    put_uint(id + TAG_AT, keyed_hash(b->id_key, slice_at(number, sizeof number)), TAG_BYTES);
    uint64_t masked = identity ^ mask_for(b, id);
    put_uint(id, masked, NUMBER_LOW_BYTES);
    put_uint(id + NUMBER_HIGH_AT, masked >> 8 * NUMBER_LOW_BYTES, ID_BYTES - NUMBER_HIGH_AT);
    uuid_write(text, (uint8_t *)id);
}

struct slice broker_message_id(const struct broker *b, struct arena *a, uint64_t identity) {
    char *text = arena_alloc(a, UUID_TEXT_LEN + 1);
    write_id(b, identity, text);
    text[UUID_TEXT_LEN] = '\0';
    return slice_at(text, UUID_TEXT_LEN);
}

bool broker_message_identity(const struct broker *b, struct slice text, uint64_t *identity) {
    char digits[UUID_TEXT_LEN], id[ID_BYTES], expected[UUID_TEXT_LEN];
    size_t count = 0;
    for (size_t i = 0; text.len == UUID_TEXT_LEN && i < text.len; i++)
        if (text.ptr[i] != '-') digits[count++] = text.ptr[i];
    if (!hex_decode(slice_at(digits, count), id, sizeof id)) return false;
    uint64_t masked = load_uint(id, NUMBER_LOW_BYTES) |
                      load_uint(id + NUMBER_HIGH_AT, ID_BYTES - NUMBER_HIGH_AT) << 8 * NUMBER_LOW_BYTES;
    *identity = masked ^ mask_for(b, id);
    write_id(b, *identity, expected);
    return slice_equal_nocase(text, slice_at(expected, sizeof expected));
}
