/* What the config file made at earlier starts, so that a section can undo an entry that was taken out, and
 * leave alone what was made through the API. A rehearsal remembers only in its own copy of the catalog. */
#pragma once

#include "cli/config/section.h"

/* An object with the notes of the section's remembered entries, by their names, less those that are keys of
 * `except`, which may be NULL. Lives in pass->arena. */
const struct value *config_recall(struct config_pass *pass, const char *section, const struct value *except);

/* Keeps a note, any value, of an entry; NULL forgets it. Writes nothing if that is so already.
 * Remember before making a thing and forget after undoing it: then a crash in between leaves nothing behind.
 */
MUST_USE bool config_remember(struct config_pass *pass, const char *section, struct slice name,
                              const struct value *note);
