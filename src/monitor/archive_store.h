/* Where a cluster keeps one file of history: a replicated sequence of entries, each on a subject, that takes
 * them from one writer only. For one thread at a time; everything but `stage` may block. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

enum archive_subject {
    ARCHIVE_ALL,       /* only for a purge */
    ARCHIVE_SNAPSHOTS, /* each entry describes one whose pages are all there */
    ARCHIVE_CHANGES,
    /* Snapshots take turns, so that an unfinished one can be purged by itself. */
    ARCHIVE_EVEN_PAGES,
    ARCHIVE_ODD_PAGES,
};

enum {
    ARCHIVE_ENTRY_OVERHEAD = 256, /* at most what a store spends on an entry beside its bytes */
    /* An archive stays under its file's cap times this: two snapshots, and the changes since the older. */
    ARCHIVE_ROOM_FACTOR = 4,
};

enum settling { SETTLED, SETTLING_FAILED, SETTLING_FENCED };

struct archive_store {
    /* Shuts out all earlier writers, with an empty entry among the changes. Fails for a replaced owner. */
    bool (*claim)(struct archive_store *, struct error *error);
    /* Sets the next entry. Nothing but `settle` or `claim` may follow until it is settled. */
    void (*stage)(struct archive_store *, enum archive_subject, struct slice bytes);
    /* Appends the staged entry, if there is one: once, however often this fails and is repeated. */
    enum settling (*settle)(struct archive_store *, struct error *error);
    /* Passes on all of a subject's entries after that sequence, or until `take` returns false. */
    bool (*read)(struct archive_store *, enum archive_subject, uint64_t after,
                 bool (*take)(void *context, struct slice bytes), void *context, struct error *error);
    /* Removes the entries up to and including that sequence. */
    bool (*purge)(struct archive_store *, enum archive_subject, uint64_t last, struct error *error);

    int64_t room_bytes;

    /* Set by a claim. */
    uint64_t sequence; /* of the last entry that was settled */
    size_t entry_max;
};

struct archive_stores {
    struct archive_store *metrics, *logs;
};
