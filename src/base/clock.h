/* Time as the broker sees it, so that tests can supply their own. */
#pragma once

#include "base/slice.h"

struct clock {
    /* Never goes back, and counts through a suspend. Comparable between processes that have the same boot_id.
     */
    int64_t (*steady_ms)(const struct clock *);
    /* Since 1970. May be wrong and may jump: it is shown to clients, but decides nothing about a message. */
    int64_t (*wall_ms)(const struct clock *);
    uint64_t boot_id; /* 0 if unknown */
};

struct clock system_clock(void);
int64_t system_steady_ms(void);
int64_t system_wall_ms(void);

enum { ISO_TIME_SIZE = 25 };
/* 2026-01-02T03:04:05.678Z, with a NUL. */
void iso_time_write(char out[ISO_TIME_SIZE], int64_t wall_ms);
/* The same as seconds since 1970, with any fraction or none, and Z or an offset. If it `may_be_partial`, it
 * may stop after the month, the day or the minute, and with no zone is in UTC. */
MUST_USE bool iso_time_read(struct slice text, bool may_be_partial, double *seconds);
