#include "workers/invocation.h"

#include "base/json.h"

void invocation_fail(struct invocation *invocation, const char *type, struct slice message) {
    struct value body = {.type = VALUE_OBJECT};
    value_add_text(invocation->arena, &body, "errorType", slice_of(type));
    value_add_text(invocation->arena, &body, "errorMessage", message);
    invocation->result = json_text(invocation->arena, &body);
    invocation->failed = true;
}

struct queued_write {
    uv_write_t request;
    struct buffer bytes;
};

static void on_written(uv_write_t *request, UNUSED int status) {
    struct queued_write *queued = CONTAINER_OF(request, struct queued_write, request);
    buffer_free(&queued->bytes);
    free(queued);
}

void stream_send(uv_stream_t *stream, struct buffer *bytes) {
    struct queued_write *queued = NEW(struct queued_write);
    queued->bytes = *bytes;
    *bytes = (struct buffer){0};
    uv_buf_t all = {queued->bytes.ptr, queued->bytes.len};
    if (uv_write(&queued->request, stream, &all, 1, on_written) != 0) on_written(&queued->request, 0);
}
