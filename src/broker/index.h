/* Finds the catalog's documents by what they say, such as the queues that name a dead-letter queue. An index
 * is only in memory: it is built at its first use, and follows each commit from then on. */
#pragma once

#include "broker/catalog.h"

/* A constant, which is known by its address. */
struct index {
    const char *kind;
    /* Adds each of the document's keys to the list, as text. It runs under the broker's lock. */
    void (*add_keys)(struct arena *a, const struct document *document, struct value *keys);
};

/* As catalog_list, of the documents that have the key. */
struct document_page index_list(struct broker *b, struct arena *holder, const struct index *index,
                                struct slice key, struct slice after, size_t limit);
size_t index_count(struct broker *b, const struct index *index, struct slice key);

/* The catalog's own, under the lock. Either document may be NULL. */
void indexes_follow(struct broker *b, const struct document *before, const struct document *after);
void indexes_free(struct broker *b);
