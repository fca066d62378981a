/* No request verifies against a secret that its author lacks. The input's lines are the path, the query, and
 * headers as name:value. */
#include "auth/verifier.h"

static const int64_t NOW_MS = 1767323045000; /* 20260102T030405Z */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice rest = slice_at(data, size), line;
    struct http_header headers[16];
    struct sigv4_request request = {.method = S("GET"), .headers = headers};
    slice_next(&rest, '\n', &request.path);
    slice_next(&rest, '\n', &request.query);
    while (request.header_count < COUNT_OF(headers) && slice_next(&rest, '\n', &line)) {
        struct http_header *header = &headers[request.header_count++];
        slice_next(&line, ':', &header->name);
        header->value = line;
    }

    struct arena arena = {0};
    struct verifier verifier = {0};
    struct error error = {0};
    struct claim claim;
    if (claim_read(&arena, &request, &claim, &error) && claim.key_id.ptr) {
        bool verified = verifier_check(&verifier, &request, &claim, S("never used to sign"), NOW_MS, &error);
        ASSERT(!verified && error.kind);
    }
    ASSERT(!slice_contains(sigv4_normal_path(&arena, request.path), S("/../")));
    verifier_free(&verifier);
    arena_free(&arena);
    return 0;
}
