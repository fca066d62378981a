/* Brings a journal's directory back to a state that can be appended to. */
#pragma once

#include "journal/state.h"

/* Replays the log, cuts a torn tail, syncs what is kept and removes what is not; or starts an empty log.
 * Changes nothing if it finds damage, and a crash at any point leaves what a later call can recover. */
MUST_USE bool journal_recover(struct journal *j, struct error *error);
/* Sets the journal to append its next frame at `position`, after a log that starts with segment `kept`. */
void journal_resume_at(struct journal *j, uint64_t kept, uint64_t position);
