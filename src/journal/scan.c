#include "journal/scan.h"

/* A recycled file is full of intact headers, but they hold the positions of its earlier life. */
static bool header_at(const struct scan *scan, size_t offset, struct frame *frame) {
    if (offset + DISK_BLOCK > scan->bytes.len || !frame_header_intact(scan->bytes.ptr + offset)) return false;
    *frame = frame_load(scan->bytes.ptr + offset);
    return frame->position == scan->start + offset;
}

static bool frame_fits(const struct scan *scan, const struct frame *frame) {
    size_t room = scan->bytes.len - scan->offset - (frame->last ? 0 : DISK_BLOCK);
    return frame->version == FRAME_VERSION && frame_padded_len(frame->records_len) <= room &&
           frame->trim >= scan->bytes.len && frame->trim <= scan->start &&
           (scan->offset == 0 || frame->previous == scan->chain.after);
}

bool scan_next(struct scan *scan, struct slice *records) {
    struct frame frame;
    if (scan->full || !header_at(scan, scan->offset, &frame) || !frame_fits(scan, &frame)) return false;
    *records = slice_at(scan->bytes.ptr + scan->offset + FRAME_HEADER_BYTES, frame.records_len);
    if (!frame_records_intact(scan->bytes.ptr + scan->offset, &frame, scan->bytes.len - scan->offset))
        return false;

    if (scan->offset == 0) scan->chain.before = frame.previous;
    scan->chain.after = frame.checksum;
    scan->offset += frame_padded_len(frame.records_len);
    scan->trim = frame.trim;
    scan->full = frame.last;
    return true;
}

bool scan_all(struct scan *scan, const struct record_sink *sink, struct error *error) {
    struct reader r = {0};
    while (scan_next(scan, &r.rest)) {
        while (sink && r.rest.len) {
            uint64_t position = scan->start + (uint64_t)(r.rest.ptr - scan->bytes.ptr);
            struct journal_record record = record_read_head(&r, position);
            read_bytes(&r, record.payload_len);
            if (!sink->take(sink->context, &record, error)) return false;
        }
    }
    return true;
}

/* Frames left from before a cut cannot be witnesses: had one said that the cut frame was synced, there would
 * have been no cut. */
bool scan_finds_witness(const struct scan *scan, uint64_t position) {
    struct frame frame;
    for (size_t offset = scan->offset; offset < scan->bytes.len; offset += DISK_BLOCK) {
        if (header_at(scan, offset, &frame) && frame.synced > position) return true;
    }
    return false;
}
