/* Payload encryption. Each run of the server has a key of its own, and a payload's nonce is its stamp, a
 * count that its message's record holds. So no nonce repeats, even after a restore, and a payload opens only
 * for its message. Stamps count in steps of VARIANTS, and a message's variant is what its own has above that.
 */
#include "base/bytes.h"
#include "broker/internal.h"

static int by_first_stamp(const void *key, const void *item) {
    /* Latest first, so that a seek finds the epoch that a stamp lies in. */
    return COMPARE(((const struct epoch *)item)->first_stamp, ((const struct epoch *)key)->first_stamp);
}

static struct record describe(const struct pin *pin, UNUSED struct buffer *scratch) {
    const struct epoch *epoch = CONTAINER_OF(pin, struct epoch, pin);
    return (struct record){RECORD_EPOCH, .stamp = epoch->first_stamp, .text = slice_at(epoch->salt, KEY_LEN)};
}

static struct epoch *ensure_epoch(struct broker *b, uint64_t first_stamp, const void *salt) {
    struct epoch *epoch =
        ordered_find(&b->epochs, &(struct epoch){.first_stamp = first_stamp}, by_first_stamp);
    if (epoch) return epoch;
    epoch = NEW(struct epoch);
    epoch->pin.describe = describe;
    epoch->first_stamp = first_stamp;
    memcpy(epoch->salt, salt, KEY_LEN);

    uint8_t payloads_key[KEY_LEN];
    broker_derive_key(b, "payloads", payloads_key);
    hmac(slice_at(payloads_key, KEY_LEN), slice_at(salt, KEY_LEN), epoch->key);
    ordered_add(&b->epochs, epoch, by_first_stamp);
    return epoch;
}

static void drop_epoch(struct broker *b, struct epoch *epoch) {
    ordered_remove(&b->epochs, epoch, by_first_stamp);
    unpin(b, &epoch->pin);
    free(epoch);
}

bool apply_epoch(struct broker *b, const struct record *record, uint64_t position) {
    if (record->text.len != KEY_LEN) return false;
    pin_at(b, &ensure_epoch(b, record->stamp, record->text.ptr)->pin, position, KEY_LEN);
    return true;
}

void start_own_epoch(struct broker *b, const uint8_t salt[KEY_LEN]) {
    b->next_stamp = roundup(MAX(b->next_stamp, 1), VARIANTS);
    b->own_epoch = ensure_epoch(b, b->next_stamp, salt);

    /* The epochs before the one that the oldest payload lies in are of no more use. */
    for (;;) {
        struct ordered_cursor at =
            ordered_seek(&b->epochs, &(struct epoch){.first_stamp = b->lowest_stamp}, by_first_stamp);
        ordered_next(&b->epochs, &at);
        struct epoch *earlier = ordered_next(&b->epochs, &at);
        if (!earlier) return;
        drop_epoch(b, earlier);
    }
}

void record_own_epoch(struct broker *b) {
    /* Once a segment, so that damage to one does not take the key to the others. */
    uint64_t recorded_at = b->own_epoch->pin.position;
    if (recorded_at && (recorded_at ^ journal_end(b->journal)) < b->segment_bytes) return;
    struct record record = describe(&b->own_epoch->pin, NULL);
    add_record(b, &record, NO_SLICE);
}

struct slice seal_payload(struct broker *b, struct arena *a, struct slice content, uint64_t *stamp) {
    char nonce[CIPHER_NONCE_LEN] = {0}, *sealed = arena_alloc(a, content.len + CIPHER_TAG_LEN);
    *stamp = atomic_fetch_add(&b->next_stamp, VARIANTS);
    put_uint(nonce, *stamp, 8);
    cipher_seal(b->own_epoch->key, (uint8_t *)nonce, NO_SLICE, content, sealed);
    return slice_at(sealed, content.len + CIPHER_TAG_LEN);
}

bool open_payload(const struct broker *b, uint64_t stamp, struct slice sealed, char *out) {
    struct ordered_cursor at =
        ordered_seek(&b->epochs, &(struct epoch){.first_stamp = stamp}, by_first_stamp);
    const struct epoch *epoch = ordered_next(&b->epochs, &at);
    char nonce[CIPHER_NONCE_LEN] = {0};
    uint64_t variant = stamp % VARIANTS;
    put_uint(nonce, stamp - variant, 8);
    if (!epoch || !cipher_open(epoch->key, (uint8_t *)nonce, NO_SLICE, sealed, out)) return false;
    size_t len = sealed.len - CIPHER_TAG_LEN;
    if (variant && len >= VARIANT_WIDTH) put_uint(out + len - VARIANT_WIDTH, variant, VARIANT_WIDTH);
    return true;
}

void free_epochs(struct broker *b) {
    for (struct epoch *epoch; (epoch = ordered_first(&b->epochs));) drop_epoch(b, epoch);
    ordered_free(&b->epochs);
}
