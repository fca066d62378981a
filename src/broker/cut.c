#include "broker/cut.h"

#include "broker/internal.h"
#include "journal/frame.h"

static void raise_mark(uint64_t marks[SHARDS_MAX][LANES], uint64_t id, uint64_t sequence) {
    if (!is_lane_id(id)) return;
    uint64_t index = id - lane_id(0, 0), *mark = &marks[index / LANES][index % LANES];
    *mark = MAX(*mark, sequence);
}

void cut_note_record(struct cut_marks *marks, struct slice meta) {
    struct record record;
    if (!record_decode(meta, &record)) return;
    marks->sequence = MAX(marks->sequence, record.sequence);
    if (record.kind == RECORD_WATERMARK) raise_mark(marks->taken, record.from_store, record.from_sequence);
    if (record.kind == RECORD_REMOVE) raise_mark(marks->released, record.store, record.sequence);
}

void cut_note_frame(struct cut_marks *marks, struct slice frame) {
    for (struct reader r = {slice_skip(frame, FRAME_HEADER_BYTES)}; r.rest.len;) {
        struct journal_record record = record_read_head(&r, 0);
        read_bytes(&r, record.payload_len);
        cut_note_record(marks, record.meta);
    }
}

bool cut_is_behind(const struct cut_marks *all, uint32_t shard_count, uint32_t shard) {
    for (uint32_t other = 0; other < shard_count; other++)
        for (enum lane lane = 0; lane < LANES; lane++)
            if (all[shard].sequence < all[other].taken[shard][lane] ||
                all[shard].taken[other][lane] < all[other].released[shard][lane])
                return true;
    return false;
}
