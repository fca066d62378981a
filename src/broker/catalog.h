/* Everything that is not a message is a document here: a value under a kind and a name, encrypted in the
 * journal. Values are stored as JSON, so bytes read back as base64 text, times as seconds and maps as
 * objects. */
#pragma once

#include "base/value.h"
#include "broker/broker.h"

enum { DOCUMENT_BYTES_MAX = MIB, DOCUMENT_NAME_MAX = 2048 };

/* Never changes: an edit makes a new one. To edit, value_copy its value. */
struct document {
    const char *kind;
    struct slice name;
    const struct value *value;
};

/* What these return stays valid until `holder` is freed, even if the catalog moves on. */

/* NULL if absent. */
const struct document *catalog_get(struct broker *b, struct arena *holder, const char *kind,
                                   struct slice name);

struct document_page {
    const struct document **documents;
    size_t count;
    bool more;
};

/* Up to `limit` documents in order of name, of those that start with `prefix` and come after `after`. */
struct document_page catalog_list(struct broker *b, struct arena *holder, const char *kind,
                                  struct slice prefix, struct slice after, size_t limit);

/* False once it has been edited or deleted. Takes no lock, so a commit under way may not show yet. */
bool document_is_current(const struct document *document);

/* A form of the document that is costly to make, such as a parsed policy. It is made once for each `compile`,
 * in an arena that lives as long as the document. */
typedef const void *document_compiler(struct arena *arena, const struct document *document);
const void *document_compiled(const struct document *document, document_compiler *compile);

/* Grows with every commit, so that what was derived from documents can be checked for staleness without a
 * lock. */
uint64_t catalog_version(const struct broker *b);

/* Writers take turns: between these two, documents change only by the holder's commits. Traffic goes on. */
void catalog_lock(struct broker *b);
void catalog_unlock(struct broker *b);

struct change {
    const char *kind;
    struct slice name;
    const struct value *value; /* copied; NULL deletes */
};

/* Under catalog_lock. Applies all of the changes or none, across a crash too.
 * Fails with ERROR_UNAVAILABLE when the disk is full, and ERROR_INVALID_PARAMETER for too large a document.
 */
MUST_USE bool catalog_commit(struct broker *b, const struct change *changes, size_t count,
                             struct error *error);
/* A commit of one change. */
MUST_USE bool catalog_put(struct broker *b, const char *kind, struct slice name, const struct value *value,
                          struct error *error);

/* Puts every document of `from` into `to`, a new broker in memory that nobody else uses yet, for trying
 * changes out. */
MUST_USE bool catalog_copy(struct broker *to, struct broker *from, struct error *error);

/* A positive number that no queue, store or message has had. */
int64_t catalog_new_id(struct broker *b);
