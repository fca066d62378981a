/* A function's zip. These block. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { ZIP_BYTES_MAX = 52428800, UNZIPPED_BYTES_MAX = 262144000, ZIP_ENTRIES_MAX = 200000 };

/* Writes the files into `directory`, which is empty; with NULL it only makes sure that this would work.
 * Nothing is written elsewhere or past the limit, whatever the zip claims. A bad zip is
 * ERROR_INVALID_PARAMETER. */
MUST_USE bool archive_unpack(struct slice zip, const char *directory, struct error *error);

/* Zips a folder, following links. The same files always give the same bytes. Leaves out .git, __pycache__ and
 * the absolute paths in `excluded`, which ends with NULL. */
MUST_USE bool archive_pack(struct arena *a, const char *directory, const char *const *excluded,
                           struct slice *zip, struct error *error);
