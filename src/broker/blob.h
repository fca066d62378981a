/* Large, unchanging bytes that belong to a catalog document, such as a function's zip. They stay on disk,
 * encrypted, as a store of chunks. A blob lasts only once its own small document, the commit mark, is in the
 * catalog: commit that together with the document that refers to it, and delete the two together. */
#pragma once

#include "broker/catalog.h"

#define BLOB_KIND "blob"

/* Blocks. Sets *id. The chunks are dropped when `holder` is freed (before the broker is), and at a restart,
 * unless the mark was committed by then. Fails with ERROR_UNAVAILABLE when the disk is full. */
MUST_USE bool blob_write(struct broker *b, struct arena *holder, struct slice bytes, int64_t *id,
                         struct error *error);

/* The changes, for catalog_commit, that keep a written blob and that delete a kept one. A report of
 * damage gives the description, such as "the code of function f". */
struct change blob_keeping(struct arena *a, int64_t id, struct slice description);
struct change blob_dropping(struct arena *a, int64_t id);

/* Blocks. Appends all the bytes to `out`. Fails if the blob is gone or damaged. */
MUST_USE bool blob_read(struct broker *b, int64_t id, struct buffer *out, struct error *error);
