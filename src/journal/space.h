/* Decides how far each kind of append may go. Does no I/O; all of it needs the journal's mutex. */
#pragma once

#include "journal/state.h"

/* A full segment, the open one, the reserves, and one to grow into. */
enum { SPACE_SEGMENTS_MIN = 6 };

/* The spare segments that appends of this kind must leave to the others. */
uint64_t space_reserve(const struct journal *j, enum journal_need need);
/* The highest segment that max_bytes has room for, if `extra_bytes` went on something else. */
uint64_t space_budget_last(const struct journal *j, uint64_t extra_bytes);
/* How many more segment files the disk has room for. */
uint64_t space_free_segments(const struct journal *j);
bool space_is_short(const struct journal *j);
/* Sets last_allowed, after any change to what it depends on. */
void space_update(struct journal *j);
