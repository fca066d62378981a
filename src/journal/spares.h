/* The pool of spare segments. A spare already bears the number it will be used under, so moving on to it
 * changes nothing in the directory. All of these block, and none is called with a mutex held. */
#pragma once

#include "journal/state.h"

/* Learns how much of the disk is free. */
void spares_measure(struct journal *j);
/* Recycles or removes one trimmed segment, or else makes one new spare. False if it did nothing. */
bool spares_step(struct journal *j);
/* Makes sure that the segment's file exists durably and is the writer's alone. 0 or -errno. */
int spares_claim(struct journal *j, uint64_t number);

/* Asks for a spare to be filled with zeroes, which makes syncs to it quicker. Does not block. */
void spares_want_prewritten(struct journal *j, uint64_t number);
/* Lets that work go on, now that so much of the segment before is written. Does not block. */
void spares_pace_prewriting(struct journal *j, size_t written);
bool spares_prewrite_step(struct journal *j);
/* At the start. A copy comes without spares, and perhaps with summaries in their place. It needs its
 * reserves, even if it is over max_bytes. */
void spares_make_room_to_drain(struct journal *j);
