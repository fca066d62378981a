/* A document as the catalog keeps it. None of this needs the broker's lock. */
#pragma once

#include "broker/internal.h"

struct stored_document {
    struct document document; /* its value is NULL for a deletion */
    struct slice box;         /* encrypted: the kind and the name, each after its length, then the JSON */
    struct arena arena;
    _Atomic size_t holders;
    _Atomic bool superseded;
    struct compiled *_Atomic compiled;
    struct table_link link;
    struct pin pin;
};

static inline struct stored_document *stored_of(const struct document *document) {
    return CONTAINER_OF(document, struct stored_document, document);
}

static inline bool document_is_queue(const struct document *document) {
    return strcmp(document->kind, QUEUE_KIND) == 0 || strcmp(document->kind, HIDDEN_QUEUE_KIND) == 0;
}

/* Each gives a document with one holder. NULL if the value is too large, or the box does not open. */
struct stored_document *document_prepare(const struct broker *b, const struct change *change,
                                         struct error *error);
struct stored_document *document_open(const struct broker *b, struct slice box, struct error *error);
/* For another broker, whose journal is never read: it shares the original's value and box. */
struct stored_document *document_borrow(const struct document *original);
/* Takes a stored_document. Its last holder frees it. */
void document_release(void *stored);
/* Keeps it, unless it is NULL, until `holder` is freed. */
const struct document *document_hold(struct arena *holder, const struct document *document);

/* The most that writing it adds to the journal. */
size_t document_record_bytes(const struct stored_document *prepared);
