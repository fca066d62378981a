#include "auth/claim.h"

#include <ctype.h>
#include <time.h>

#include "base/encoding.h"
#include "wire/form.h"

const struct error_kind ERROR_INCOMPLETE_SIGNATURE = {
    "IncompleteSignature", "com.amazon.coral.service#IncompleteSignatureException", 400};

static bool incomplete(struct error *error, const char *message) {
    return refuse(error, &ERROR_INCOMPLETE_SIGNATURE, "%s", message);
}

static struct slice take_last_part(struct slice *path) {
    struct slice part = slice_after_last(*path, '/');
    *path = part.len < path->len ? slice_head(*path, path->len - part.len - 1) : NO_SLICE;
    return part;
}

/* From the right, since a key id may hold slashes. */
static bool read_credential(struct slice credential, struct claim *claim, struct error *error) {
    struct slice rest = credential, end = take_last_part(&rest);
    claim->service = take_last_part(&rest);
    claim->region = take_last_part(&rest);
    claim->date = take_last_part(&rest);
    if (!rest.ptr || !slice_is(end, SIGV4_SCOPE_END))
        return incomplete(error,
                          "The signature's Credential must be KEY/DATE/REGION/SERVICE/" SIGV4_SCOPE_END ".");
    claim->key_id = rest;
    claim->scope = slice_skip(credential, rest.len + 1);
    return true;
}

/* Where the last scope in the text ends; 0 if it has none. */
static size_t end_of_scope(struct slice text) {
    const struct slice scope_end = S("/" SIGV4_SCOPE_END);
    const char *slash = text.ptr + text.len;
    while ((slash = memrchr(text.ptr, '/', (size_t)(slash - text.ptr)))) {
        size_t at = (size_t)(slash - text.ptr);
        if (slice_starts_with(slice_skip(text, at), scope_end)) return at + scope_end.len;
    }
    return 0;
}

/* Takes the next component of an Authorization header. A key id may hold commas and spaces, so Credential
 * runs to the end of its scope. */
static struct slice take_component(struct slice *rest) {
    size_t len = slice_starts_with(*rest, S("Credential=")) ? end_of_scope(*rest) : 0;
    len += slice_before(slice_before(slice_skip(*rest, len), ','), ' ').len;
    struct slice component = slice_head(*rest, len);
    while (len < rest->len && (rest->ptr[len] == ',' || rest->ptr[len] == ' ')) len++;
    *rest = slice_skip(*rest, len);
    return component;
}

static struct slice time_from_date_header(struct arena *a, struct slice date) {
    struct tm parts = {0};
    const char *zone = date.ptr ? strptime(arena_copy(a, date).ptr, "%a, %d %b %Y %H:%M:%S ", &parts) : NULL;
    if (!zone || (strcmp(zone, "GMT") != 0 && strcmp(zone, "-0000") != 0 && strcmp(zone, "+0000") != 0))
        return date;
    char *time = arena_alloc(a, SIGV4_TIME_LEN + 1);
    sigv4_time_write(time, (int64_t)MAX(timegm(&parts), 0) * 1000);
    return slice_at(time, SIGV4_TIME_LEN);
}

static bool read_header_form(struct arena *a, const struct sigv4_request *request, struct slice rest,
                             struct claim *claim, struct error *error) {
    if (!slice_is(take_component(&rest), SIGV4_ALGORITHM))
        return incomplete(error, "The Authorization header must use the algorithm " SIGV4_ALGORITHM ".");
    struct slice credential = NO_SLICE;
    for (int i = 0; i < 3; i++) {
        struct slice component = take_component(&rest);
        if (slice_take_prefix(&component, S("Credential=")))
            credential = component;
        else if (slice_take_prefix(&component, S("SignedHeaders=")))
            claim->signed_headers = component;
        else if (slice_take_prefix(&component, S("Signature=")))
            claim->signature = component;
    }
    if (rest.len || !credential.len || !claim->signed_headers.len || !claim->signature.len)
        return incomplete(
            error,
            "The Authorization header must have Credential, SignedHeaders and Signature, and no more.");

    claim->token = sigv4_header(request, S("x-amz-security-token"));
    claim->time = sigv4_header(request, S("x-amz-date"));
    if (!claim->time.ptr) claim->time = time_from_date_header(a, sigv4_header(request, S("date")));
    return read_credential(credential, claim, error);
}

static bool read_parameter(struct arena *a, struct slice query, const char *name, struct slice *value,
                           struct error *error) {
    struct slice encoded = form_find(query, slice_of(name));
    return (encoded.len && percent_decode(a, encoded, true, value)) ||
           refuse(error, &ERROR_INCOMPLETE_SIGNATURE, "A presigned request must have the parameter %s.",
                  name);
}

/* X-Amz-Expires is not read: as at Amazon SQS, a link lasts as long as any other signature. */
static bool read_presigned_form(struct arena *a, struct slice query, struct claim *claim,
                                struct error *error) {
    struct slice credential;
    if (!slice_is(form_find(query, S("X-Amz-Algorithm")), SIGV4_ALGORITHM))
        return incomplete(error, "X-Amz-Algorithm must be " SIGV4_ALGORITHM ".");
    if (form_find(query, S("X-Amz-Security-Token")).len &&
        !read_parameter(a, query, "X-Amz-Security-Token", &claim->token, error))
        return false;
    return read_parameter(a, query, "X-Amz-Credential", &credential, error) &&
           read_parameter(a, query, "X-Amz-Date", &claim->time, error) &&
           read_parameter(a, query, "X-Amz-SignedHeaders", &claim->signed_headers, error) &&
           read_parameter(a, query, "X-Amz-Signature", &claim->signature, error) &&
           read_credential(credential, claim, error);
}

static bool is_time(struct slice text) {
    static const char PATTERN[] = "00000000T000000Z";
    if (text.len != SIGV4_TIME_LEN) return false;
    for (size_t i = 0; i < text.len; i++)
        if (PATTERN[i] == '0' ? !isdigit((uint8_t)text.ptr[i]) : text.ptr[i] != PATTERN[i]) return false;
    return true;
}

bool claim_read(struct arena *a, const struct sigv4_request *request, struct claim *claim,
                struct error *error) {
    struct slice authorization = sigv4_header(request, S("authorization")), query = request->query;
    bool presigned = form_find(query, S("X-Amz-Algorithm")).ptr || form_find(query, S("X-Amz-Signature")).ptr;
    struct claim found = *claim = (struct claim){0};
    if (!authorization.ptr && !presigned) return true;
    if (authorization.ptr && presigned)
        return incomplete(error, "Sign a request in its Authorization header or in its query, not in both.");

    if (presigned ? !read_presigned_form(a, query, &found, error)
                  : !read_header_form(a, request, authorization, &found, error))
        return false;
    if (!is_time(found.time))
        return incomplete(error,
                          "A signed request needs an X-Amz-Date such as 20260102T030405Z, or a Date header.");
    *claim = found;
    return true;
}
