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
/* The result borrows from `packed`, which content_pack made. */
struct content content_unpack(struct slice packed);
