/* Copies a journal, even while a server writes to it. The server need not know, and is never held up. */
#pragma once

#include "journal/disk.h"

struct journal_backup {
    struct disk *from, *to; /* `to` is empty */
    uint32_t segment_bytes; /* 0 for the usual size */
    /* After each segment; may be NULL. The total grows if the server reclaims what was not copied yet. */
    void (*progress)(void *context, uint64_t done_bytes, uint64_t total_bytes);
    void *context;
};

/* The copy is the log as it was at one moment after the call began, with every checksum verified, and is
 * durable. False names the file and the cause. */
MUST_USE bool journal_back_up(const struct journal_backup *backup, struct error *error);
