/* Keeps one history on several nodes. While a monitor runs on this node, the mirror answers the others'
 * questions about what has changed. At other times it asks them, and keeps this node's files a copy.
 *
 * It knows no network: questions and answers are bytes, to be carried privately. They may be lost or late. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

/* What a question or an answer takes beyond its `piece_bytes`. */
enum { MIRROR_OVERHEAD = 64 };

struct mirror;

/* Both are borrowed. Give the result to monitor_start, and free it once that monitor has stopped. */
struct mirror *mirror_new(const char *data_path, const struct clock *clock);
void mirror_free(struct mirror *mirror);

/* From any thread that may block. False if no monitor runs here. */
MUST_USE bool mirror_answer(struct mirror *mirror, struct slice question, size_t piece_bytes,
                            struct buffer *answer);

struct mirror_link {
    /* False if no answer came. */
    bool (*ask)(struct mirror_link *, struct slice question, struct buffer *answer);
    size_t piece_bytes;
};

/* Asks about each file, unless a monitor runs here. True if there is more to do at once. For one thread. */
bool mirror_follow(struct mirror *mirror, struct mirror_link *link);
