#include "auth/sigv4.h"

#include <time.h>

#include "base/encoding.h"

struct slice sigv4_header(const struct sigv4_request *request, struct slice name) {
    for (size_t i = 0; i < request->header_count; i++) {
        const struct http_header *header = &request->headers[i];
        if (slice_equal(header->name, name)) return header->value.ptr ? header->value : S("");
    }
    return NO_SLICE;
}

void sigv4_time_write(char out[SIGV4_TIME_LEN + 1], int64_t wall_ms) {
    time_t seconds = wall_ms / 1000;
    struct tm parts;
    size_t len = strftime(out, SIGV4_TIME_LEN + 1, "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &parts));
    ASSERT(len == SIGV4_TIME_LEN);
}

void sigv4_payload_hash(struct slice body, char hex[SIGV4_HEX_LEN]) {
    uint8_t digest[SHA256_LEN];
    sha256(body, digest);
    hex_write(hex, slice_at(digest, sizeof digest));
}

void sigv4_derive_key(struct hmac_key *key, struct slice secret, struct slice scope) {
    struct buffer seed = {0};
    buffer_add(&seed, S("AWS4"));
    buffer_add(&seed, secret);
    hmac_prepare(key, buffer_slice(&seed));
    explicit_bzero(seed.ptr, seed.len);
    buffer_free(&seed);

    for (struct slice part; slice_next(&scope, '/', &part);) {
        uint8_t mac[SHA256_LEN];
        hmac_sign(key, part, mac);
        hmac_prepare(key, slice_at(mac, sizeof mac));
    }
}

static void add_line(struct buffer *out, struct slice text) {
    buffer_add(out, text);
    buffer_add_char(out, '\n');
}

static void add_normal_path(struct buffer *out, struct slice path, bool encode_again) {
    size_t start = out->len;
    struct slice segment;
    for (struct slice rest = path; slice_next(&rest, '/', &segment);) {
        if (slice_is(segment, "..")) {
            while (out->len > start && out->ptr[--out->len] != '/') continue;
        } else if (segment.len && !slice_is(segment, ".")) {
            buffer_add_char(out, '/');
            if (encode_again)
                percent_write(out, segment, NULL);
            else
                buffer_add(out, segment);
        }
    }
    if (out->len == start || slice_ends_with(path, S("/"))) buffer_add_char(out, '/');
}

struct slice sigv4_normal_path(struct arena *a, struct slice path) {
    if (path.len <= 1 || (!slice_contains(path, S("/.")) && !slice_contains(path, S("//")))) return path;
    struct buffer normal = {0};
    add_normal_path(&normal, path, false);
    return arena_take_buffer(a, &normal);
}

struct query_pair {
    struct slice name, value;
};

static int compare_pairs(const void *left, const void *right) {
    const struct query_pair *a = left, *b = right;
    int order = slice_compare(a->name, b->name);
    return order ? order : slice_compare(a->value, b->value);
}

/* Text with a broken escape stays as it is, and so cannot pass for any text that decodes. */
static struct slice encode_afresh(struct arena *a, struct slice text, struct buffer *scratch) {
    struct slice bytes;
    if (!text.len || !percent_decode(a, text, true, &bytes)) return text;
    scratch->len = 0;
    percent_write(scratch, bytes, NULL);
    return arena_copy(a, buffer_slice(scratch));
}

static void add_canonical_query(struct buffer *out, struct slice query, bool as_written) {
    struct arena arena = {0};
    struct buffer scratch = {0};
    size_t most = 1, count = 0;
    for (size_t i = 0; i < query.len; i++) most += query.ptr[i] == '&';
    struct query_pair *pairs = ARENA_ARRAY(&arena, struct query_pair, most);

    for (struct slice name, value; slice_next(&query, '&', &value);) {
        if (!value.len || !slice_next(&value, '=', &name) || slice_is(name, "X-Amz-Signature")) continue;
        pairs[count].name = as_written ? name : encode_afresh(&arena, name, &scratch);
        pairs[count++].value = as_written ? value : encode_afresh(&arena, value, &scratch);
    }
    qsort(pairs, count, sizeof *pairs, compare_pairs);
    for (size_t i = 0; i < count; i++) {
        if (i) buffer_add_char(out, '&');
        buffer_add(out, pairs[i].name);
        buffer_add_char(out, '=');
        buffer_add(out, pairs[i].value);
    }
    buffer_free(&scratch);
    arena_free(&arena);
}

static void add_collapsing_spaces(struct buffer *out, struct slice value) {
    if (!value.len || (!memchr(value.ptr, ' ', value.len) && !memchr(value.ptr, '\t', value.len))) {
        buffer_add(out, value);
        return;
    }
    char *to = buffer_room(out, value.len);
    bool after_space = false;
    for (size_t i = 0; i < value.len; i++) {
        bool space = value.ptr[i] == ' ' || value.ptr[i] == '\t';
        if (!space || !after_space) *to++ = (char)(space ? ' ' : value.ptr[i]);
        after_space = space;
    }
    out->len = (size_t)(to - out->ptr);
}

static void add_canonical_header(struct buffer *out, const struct sigv4_request *request, struct slice name) {
    bool repeated = false;
    buffer_add(out, name);
    buffer_add_char(out, ':');
    for (size_t i = 0; i < request->header_count; i++) {
        if (!slice_equal(request->headers[i].name, name)) continue;
        if (repeated) buffer_add_char(out, ',');
        add_collapsing_spaces(out, slice_trim(request->headers[i].value));
        repeated = true;
    }
    buffer_add_char(out, '\n');
}

static void add_canonical_request(struct buffer *out, const struct sigv4_request *request,
                                  const struct sigv4_terms *terms) {
    add_line(out, request->method);
    add_normal_path(out, request->path, true);
    buffer_add_char(out, '\n');
    if (request->query.len) add_canonical_query(out, request->query, terms->query_as_written);
    buffer_add_char(out, '\n');
    for (struct slice rest = terms->signed_headers, name; slice_next(&rest, ';', &name);)
        add_canonical_header(out, request, name);
    buffer_add_char(out, '\n');
    add_line(out, terms->signed_headers);
    buffer_add(out, terms->payload_hash);
}

void sigv4_compute(const struct hmac_key *key, const struct sigv4_request *request,
                   const struct sigv4_terms *terms, struct buffer *scratch, char hex[SIGV4_HEX_LEN]) {
    scratch->len = 0;
    add_canonical_request(scratch, request, terms);
    sigv4_payload_hash(buffer_slice(scratch), hex);

    scratch->len = 0;
    add_line(scratch, S(SIGV4_ALGORITHM));
    add_line(scratch, terms->time);
    add_line(scratch, terms->scope);
    buffer_add(scratch, slice_at(hex, SIGV4_HEX_LEN));

    uint8_t mac[SHA256_LEN];
    hmac_sign(key, buffer_slice(scratch), mac);
    hex_write(hex, slice_at(mac, sizeof mac));
}

static void signer_set_time(struct sigv4_signer *signer, int64_t wall_ms) {
    if (signer->scope.len && signer->second == wall_ms / 1000) return;
    signer->second = wall_ms / 1000;
    sigv4_time_write(signer->time, wall_ms);
    signer->scope.len = 0;
    buffer_printf(&signer->scope, "%.*s/%.*s/%.*s/" SIGV4_SCOPE_END, SIGV4_DATE_LEN, signer->time,
                  SLICE_ARG(signer->region), SLICE_ARG(signer->service));
    sigv4_derive_key(&signer->key, signer->secret, buffer_slice(&signer->scope));
}

static int compare_headers(const void *a, const void *b) {
    return slice_compare(((const struct http_header *)a)->name, ((const struct http_header *)b)->name);
}

void sigv4_sign(struct sigv4_signer *signer, const struct sigv4_request *request, int64_t wall_ms,
                struct buffer *out) {
    ASSERT(request->header_count && request->header_count <= SIGV4_SIGNER_HEADERS_MAX);
    signer_set_time(signer, wall_ms);
    char payload_hash[SIGV4_HEX_LEN], signature[SIGV4_HEX_LEN];
    sigv4_payload_hash(request->body, payload_hash);
    struct sigv4_terms terms = {.time = slice_at(signer->time, SIGV4_TIME_LEN),
                                .scope = buffer_slice(&signer->scope),
                                .payload_hash = slice_at(payload_hash, sizeof payload_hash)};

    struct http_header headers[SIGV4_SIGNER_HEADERS_MAX + 1];
    struct sigv4_request dated = *request;
    dated.headers = memcpy(headers, request->headers, request->header_count * sizeof *headers);
    headers[dated.header_count++] = (struct http_header){S("x-amz-date"), terms.time};
    qsort(headers, dated.header_count, sizeof *headers, compare_headers);

    buffer_add(out, S("X-Amz-Date: "));
    buffer_add(out, terms.time);
    buffer_add(out, S("\r\nAuthorization: " SIGV4_ALGORITHM " Credential="));
    buffer_add(out, signer->key_id);
    buffer_add_char(out, '/');
    buffer_add(out, terms.scope);
    buffer_add(out, S(", SignedHeaders="));
    size_t names_at = out->len;
    for (size_t i = 0; i < dated.header_count; i++) {
        if (i) buffer_add_char(out, ';');
        buffer_add(out, headers[i].name);
    }
    terms.signed_headers = slice_skip(buffer_slice(out), names_at);
    sigv4_compute(&signer->key, &dated, &terms, &signer->scratch, signature);
    buffer_add(out, S(", Signature="));
    buffer_add(out, slice_at(signature, sizeof signature));
    buffer_add(out, S("\r\n"));
}

void sigv4_signer_free(struct sigv4_signer *signer) {
    buffer_free(&signer->scope);
    buffer_free(&signer->scratch);
}
