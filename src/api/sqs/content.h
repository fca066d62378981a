/* A message as the broker stores it, encrypted: what its sender gave it, which never changes afterwards. */
#pragma once

#include "base/arena.h"
#include "base/crypto.h"

struct content {
    uint8_t body_md5[MD5_LEN];
    int64_t sent_wall_ms;
    /* Each of these four is absent if the message has none. */
    struct slice sender, group, deduplication_id, trace_header;
    struct slice attributes; /* as message_attributes.h encodes them */
    struct slice body;
};

struct slice content_pack(struct arena *a, const struct content *content);

/* A topic's envelopes differ only in a subscription's id, so one stored copy serves several. Its body has a
 * blank for that id, and its digest is left out. The send whose variant is N gets ids[N - 1] there. */
struct content_blank {
    size_t at;
    const struct slice *ids; /* each of UUID_TEXT_LEN */
    size_t count;
};

struct slice content_pack_with_blank(struct arena *a, const struct content *content,
                                     const struct content_blank *blank);

/* The result borrows from `packed`, which must be the reader's own copy: a blank is filled in place. */
struct content content_unpack(struct slice packed);
