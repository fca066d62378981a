/* The console's files, each embedded both plain and gzipped. */
#include "api/console/console.h"
#include "base/embedded.h"
#include "base/encoding.h"

extern const struct embedded_file CONSOLE_FILES[];

static const struct page {
    const char *path, *name, *gzipped_name, *type;
} PAGES[] = {
#define PAGE(path, name, type) \
    { path, name, name ".gz", type }
    PAGE("/", "index.html", "text/html; charset=utf-8"),
    PAGE("/console/main.js", "main.js", "text/javascript; charset=utf-8"),
    PAGE("/console/main.css", "main.css", "text/css; charset=utf-8"),
    PAGE("/console/icon.svg", "icon.svg", "image/svg+xml"),
};

/* With trusted types and no policy for making them, the browser refuses to read any string as markup. */
#define CONTENT_POLICY                                                                                  \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "     \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; " \
    "trusted-types 'none'"

static struct slice bytes_of(const char *name) {
    const struct embedded_file *file = CONSOLE_FILES;
    while (strcmp(file->name, name) != 0) file++;
    return file->bytes;
}

/* An SDK's GET has parameters or a signature. */
static const struct page *page_for(const struct http_exchange *x) {
    if ((!slice_is(x->method, "GET") && !slice_is(x->method, "HEAD")) || x->query.len || x->body.len)
        return NULL;
    if (slice_starts_with(http_header(x, S("authorization")), S("AWS"))) return NULL;
    for (size_t i = 0; i < COUNT_OF(PAGES); i++)
        if (slice_is(x->path, PAGES[i].path)) return &PAGES[i];
    return NULL;
}

bool console_file_respond(struct http_exchange *x) {
    enum { GZIP_TRAILER_LEN = 8 }; /* the content's checksum and length */
    const struct page *page = page_for(x);
    if (!page) return false;
    struct slice gzipped = bytes_of(page->gzipped_name);
    struct slice trailer = hex_encode(x->arena, slice_skip(gzipped, gzipped.len - GZIP_TRAILER_LEN));
    http_add_reply_header(x, S("ETag"), arena_printf(x->arena, "W/\"%.*s\"", SLICE_ARG(trailer)));
    http_add_reply_header(x, S("Cache-Control"), S("no-cache"));
    http_add_reply_header(x, S("Vary"), S("Accept-Encoding"));
    http_add_reply_header(x, S("Content-Security-Policy"), S(CONTENT_POLICY));
    http_add_reply_header(x, S("X-Content-Type-Options"), S("nosniff"));
    http_add_reply_header(x, S("Referrer-Policy"), S("same-origin"));
    if (slice_contains(http_header(x, S("if-none-match")), trailer)) {
        http_respond(x, 304);
        return true;
    }
    bool takes_gzip = slice_contains(http_header(x, S("accept-encoding")), S("gzip"));
    http_add_reply_header(x, S("Content-Type"), slice_of(page->type));
    if (takes_gzip) http_add_reply_header(x, S("Content-Encoding"), S("gzip"));
    buffer_add(&x->reply, takes_gzip ? gzipped : bytes_of(page->name));
    http_respond(x, 200);
    return true;
}
