/* A log on other machines that a journal commits to, in place of its own disk. The journal's files are then a
 * local copy for reading, which never holds a frame that the replica lacks. copy.h keeps one elsewhere. */
#pragma once

#include "base/error.h"

/* Both block, and fail with ERROR_UNAVAILABLE if another writer has taken over or the outcome is unknown.
 * After one failure every call fails. */
struct replica {
    /* Makes a frame, without its padding, durable. */
    bool (*commit)(struct replica *, struct slice frame, struct error *error);
    /* Proves that, at some moment of this call, there was no other writer. So does a commit. */
    bool (*confirm)(struct replica *, struct error *error);
};
