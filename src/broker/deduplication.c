/* The last five minutes of deduplication ids, as keyed hashes: a ring of entries in order of arrival, and an
 * index. */
#include "base/bytes.h"
#include "broker/internal.h"

enum {
    CHUNK_ENTRIES = 256,
    CHUNKS_PER_SLICE = SLICE / CHUNK_ENTRIES,
    ENTRY_BYTES = 24, /* in a record */
};

struct dedup_entry {
    uint64_t hash, sequence;
    uint32_t rest, lapses_s;
};

/* In memory an entry keeps its whole key, and how far the rest lies from that of its chunk's first. */
struct packed_entry {
    uint64_t hash;
    uint32_t rest;
    int32_t sequence : 23, lapses_s : 9;
};

/* Entries lapse, are pinned and are carried forward a chunk at a time. */
struct dedup_chunk {
    struct pin pin;
    uint64_t first_sequence;
    uint32_t first_lapses_s, lapses_s;
    uint32_t count;
    struct packed_entry entries[CHUNK_ENTRIES];
};

static struct dedup_entry unpack(const struct dedup_chunk *chunk, struct packed_entry e) {
    return (struct dedup_entry){e.hash, chunk->first_sequence + (uint64_t)(int64_t)e.sequence, e.rest,
                                chunk->first_lapses_s + (uint32_t)e.lapses_s};
}

/* False if the chunk is full, or the entry lies too far from its first. */
static bool pack_into(struct dedup_chunk *chunk, struct dedup_entry entry) {
    struct packed_entry packed = {entry.hash, entry.rest, (int32_t)(entry.sequence - chunk->first_sequence),
                                  (int32_t)(entry.lapses_s - chunk->first_lapses_s)};
    struct dedup_entry kept = unpack(chunk, packed);
    if (chunk->count == CHUNK_ENTRIES || kept.sequence != entry.sequence || kept.lapses_s != entry.lapses_s)
        return false;
    chunk->entries[chunk->count++] = packed;
    return true;
}

int64_t dedup_now_ms(const struct broker *b) { return b->now_ms + b->dedup.lead_ms; }

/* In the broker's time. */
static int64_t lapses_ms(const struct broker *b, uint32_t lapses_s) {
    return lapses_s * 1000L - b->dedup.lead_ms;
}

static struct dedup_chunk **chunk_at(const struct broker *b, uint64_t number) {
    return &b->dedup.chunks[number & (b->dedup.capacity - 1)];
}

/* An entry's number wraps at 2^32, which the ring's capacity divides. */
static uint32_t entry_number(uint64_t chunk, uint32_t index) {
    return (uint32_t)(chunk * CHUNK_ENTRIES + index);
}

static struct record describe(const struct pin *pin, struct buffer *scratch) {
    const struct dedup_chunk *chunk = CONTAINER_OF(pin, struct dedup_chunk, pin);
    char *text = buffer_room(scratch, (size_t)chunk->count * ENTRY_BYTES), *at = text;
    for (uint32_t i = 0; i < chunk->count; i++) {
        struct dedup_entry e = unpack(chunk, chunk->entries[i]);
        at = put_uint(put_uint(put_uint(put_uint(at, e.hash, 8), e.rest, 4), e.sequence, 8), e.lapses_s, 4);
    }
    return (struct record){RECORD_DEDUPLICATION, .text = slice_at(text, (size_t)(at - text))};
}

static void grow_ring(struct broker *b) {
    uint64_t capacity = MAX(2 * b->dedup.capacity, 4);
    struct dedup_chunk **chunks = allocate(capacity * sizeof(void *));
    for (uint64_t n = b->dedup.first; n < b->dedup.end; n++) chunks[n & (capacity - 1)] = *chunk_at(b, n);
    free(b->dedup.chunks);
    b->dedup.chunks = chunks;
    b->dedup.capacity = capacity;
}

static struct dedup_chunk *start_chunk(struct broker *b, struct dedup_entry first, uint64_t position) {
    if (b->dedup.end - b->dedup.first == b->dedup.capacity) grow_ring(b);
    struct dedup_chunk *chunk = *chunk_at(b, b->dedup.end++) = NEW(struct dedup_chunk);
    chunk->first_sequence = first.sequence;
    chunk->first_lapses_s = first.lapses_s;
    chunk->pin.describe = describe;
    pin_at(b, &chunk->pin, position, (size_t)CHUNK_ENTRIES * ENTRY_BYTES);
    return chunk;
}

static void remember(struct broker *b, struct dedup_entry entry, uint64_t position) {
    struct dedup_chunk *chunk = b->dedup.first < b->dedup.end ? *chunk_at(b, b->dedup.end - 1) : NULL;
    while (!chunk || !pack_into(chunk, entry)) chunk = start_chunk(b, entry, position);
    dedup_index_add(&b->dedup.index, entry.hash, entry_number(b->dedup.end - 1, chunk->count - 1));
    chunk->lapses_s = MAX(chunk->lapses_s, entry.lapses_s);
    tick_by(b, lapses_ms(b, chunk->lapses_s));
}

uint64_t dedup_find(const struct broker *b, struct dedup_key key) {
    uint32_t probes = 0, number;
    while (dedup_index_next(&b->dedup.index, key.hash, &probes, &number)) {
        const struct dedup_chunk *chunk = *chunk_at(b, number / CHUNK_ENTRIES);
        struct dedup_entry e = unpack(chunk, chunk->entries[number % CHUNK_ENTRIES]);
        if (e.hash == key.hash && e.rest == key.rest && lapses_ms(b, e.lapses_s) > b->now_ms)
            return e.sequence;
    }
    return 0;
}

void dedup_remember(struct broker *b, struct dedup_key key, uint64_t sequence, int64_t sent_ms,
                    uint64_t position) {
    remember(b,
             (struct dedup_entry){key.hash, sequence, key.rest,
                                  (uint32_t)((sent_ms + DEDUP_WINDOW_MS + 999) / 1000)},
             position);
}

bool apply_deduplication(struct broker *b, const struct record *record, uint64_t position) {
    if (record->key) /* a gate's */
        dedup_remember(b, (struct dedup_key){record->key, (uint32_t)record->key_rest}, record->sequence,
                       (int64_t)record->window_ms, position);
    for (struct reader r = {record->text}; r.rest.len >= ENTRY_BYTES;) {
        struct dedup_entry entry = {.hash = read_uint(&r, 8)};
        entry.rest = (uint32_t)read_uint(&r, 4);
        entry.sequence = read_uint(&r, 8);
        entry.lapses_s = (uint32_t)read_uint(&r, 4);
        /* Replay meets an entry twice if its first record was not trimmed yet. An earlier use of the same id
         * is another entry, which still looks live while replay has not met a clock record. */
        if (lapses_ms(b, entry.lapses_s) > b->now_ms &&
            dedup_find(b, (struct dedup_key){entry.hash, entry.rest}) != entry.sequence)
            remember(b, entry, position);
    }
    return record->text.len % ENTRY_BYTES == 0;
}

void dedup_shift_entries(char *text, size_t len, int64_t by_ms) {
    int64_t by_s = by_ms / 1000 + (by_ms % 1000 > 0);
    for (size_t at = ENTRY_BYTES - 4; at < len; at += ENTRY_BYTES)
        put_uint(text + at, (uint64_t)MAX((int64_t)load_uint(text + at, 4) + by_s, 0), 4);
}

static void free_first_chunk(struct broker *b) {
    struct dedup_chunk *chunk = *chunk_at(b, b->dedup.first++);
    unpin(b, &chunk->pin);
    free(chunk);
}

int64_t dedup_expire(struct broker *b) {
    for (int freed = 0; b->dedup.first < b->dedup.end; freed++) {
        const struct dedup_chunk *chunk = *chunk_at(b, b->dedup.first);
        if (lapses_ms(b, chunk->lapses_s) > b->now_ms || freed == CHUNKS_PER_SLICE)
            return lapses_ms(b, chunk->lapses_s);
        for (uint32_t i = 0; i < chunk->count; i++)
            dedup_index_prefetch(&b->dedup.index, chunk->entries[i].hash);
        for (uint32_t i = 0; i < chunk->count; i++)
            dedup_index_remove(&b->dedup.index, chunk->entries[i].hash, entry_number(b->dedup.first, i));
        free_first_chunk(b);
    }
    return NEVER;
}

void dedup_free(struct broker *b) {
    while (b->dedup.first < b->dedup.end) free_first_chunk(b);
    free(b->dedup.chunks);
    dedup_index_free(&b->dedup.index);
}
