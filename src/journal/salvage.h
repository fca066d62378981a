/* Reads every byte of a journal that no server is using, past any damage, and can write a sound one from it.
 */
#pragma once

#include "journal/disk.h"

enum damage_outcome {
    DAMAGE_MENDED,   /* a flipped bit was put right */
    DAMAGE_PAYLOADS, /* a summary had the records, so only payloads can be lost, and their tags will tell */
    DAMAGE_RECORDS,  /* records are lost, or may be */
};

struct journal_salvaging {
    struct disk *from;
    struct disk *to;        /* empty; NULL only looks */
    uint32_t segment_bytes; /* 0 for the usual size */
    /* `text` names the file and the cause. */
    void (*found)(void *context, enum damage_outcome outcome, const char *text);
    void *context;
};

/* Every record that is kept has the position that it had. False if it could not go on, as for a newer format;
 * damage alone is no failure. */
MUST_USE bool journal_salvage(const struct journal_salvaging *salvaging, struct error *error);
