#include "broker/document.h"

#include "base/bytes.h"
#include "base/json.h"

struct compiled {
    struct compiled *next;
    document_compiler *compile;
    const void *result;
    struct arena arena;
};

void document_release(void *stored) {
    struct stored_document *d = stored;
    if (--d->holders > 0) return;
    for (struct compiled *c = d->compiled, *next; c; c = next) {
        next = c->next;
        arena_free(&c->arena);
        free(c);
    }
    arena_free(&d->arena);
    free(d);
}

const struct document *document_hold(struct arena *holder, const struct document *document) {
    if (!document) return NULL;
    stored_of(document)->holders++;
    arena_defer(holder, document_release, stored_of(document));
    return document;
}

bool document_is_current(const struct document *document) { return !stored_of(document)->superseded; }

const void *document_compiled(const struct document *document, document_compiler *compile) {
    struct stored_document *d = stored_of(document);
    for (const struct compiled *c = d->compiled; c; c = c->next)
        if (c->compile == compile) return c->result;

    /* Two threads may both get here. Each keeps its own result, which is as good as the other's. */
    struct compiled *c = NEW(struct compiled);
    c->compile = compile;
    c->arena = ARENA_SMALL(256);
    c->result = compile(&c->arena, document);
    c->next = d->compiled;
    while (!atomic_compare_exchange_weak(&d->compiled, &c->next, c)) continue;
    return c->result;
}

static struct record describe(const struct pin *pin, UNUSED struct buffer *scratch) {
    return (struct record){RECORD_DOCUMENT, .text = CONTAINER_OF(pin, struct stored_document, pin)->box};
}

/* New documents come this way too, so that they are just what a restart would make of them. */
struct stored_document *document_open(const struct broker *b, struct slice box, struct error *error) {
    struct stored_document *d = NEW(struct stored_document);
    d->holders = 1;
    d->arena = ARENA_SMALL(MIN(6 * box.len, 4 * (size_t)KIB) & ~(size_t)7);
    d->pin.describe = describe;
    d->box = arena_copy(&d->arena, box);

    char *plain = allocate(box.len);
    bool whole = box_open(b->catalog_key, NO_SLICE, box, plain);
    if (whole) {
        struct reader r = {slice_at(plain, box.len - BOX_OVERHEAD)};
        d->document.kind = arena_copy(&d->arena, read_bytes(&r, read_uint(&r, 1))).ptr;
        d->document.name = arena_copy(&d->arena, read_bytes(&r, read_uint(&r, 2)));
        whole = !r.overrun && (r.rest.len == 0 || (d->document.value = json_parse(&d->arena, r.rest, error)));
    }
    free(plain);
    if (whole) return d;
    document_release(d);
    return NULL;
}

struct stored_document *document_prepare(const struct broker *b, const struct change *change,
                                         struct error *error) {
    struct buffer plain = {0};
    buffer_add_char(&plain, (char)strlen(change->kind));
    buffer_add(&plain, slice_of(change->kind));
    buffer_add_uint(&plain, change->name.len, 2);
    buffer_add(&plain, change->name);
    if (change->value) json_write(&plain, change->value);

    struct stored_document *d = NULL;
    if (change->name.len > DOCUMENT_NAME_MAX || plain.len > DOCUMENT_BYTES_MAX) {
        error_set(error, &ERROR_INVALID_PARAMETER, "The settings of one resource may take at most %d bytes.",
                  DOCUMENT_BYTES_MAX);
    } else {
        char *box = allocate(plain.len + BOX_OVERHEAD);
        box_seal(b->catalog_key, NO_SLICE, buffer_slice(&plain), box);
        d = document_open(b, slice_at(box, plain.len + BOX_OVERHEAD), error);
        free(box);
    }
    buffer_free(&plain);
    return d;
}

struct stored_document *document_borrow(const struct document *original) {
    struct stored_document *d = NEW(struct stored_document);
    *d = (struct stored_document){*original, stored_of(original)->box, ARENA_SMALL(64), 1,
                                  .pin.describe = describe};
    document_hold(&d->arena, original);
    return d;
}

size_t document_record_bytes(const struct stored_document *prepared) {
    return 2 * (size_t)RECORD_BYTES_MAX + prepared->box.len;
}
