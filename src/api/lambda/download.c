/* GetFunctionCode, Sluice's own action. Amazon gives a link to S3 in GetFunction instead. */
#include "api/lambda/handlers.h"
#include "broker/blob.h"

enum { DOWNLOAD_BYTES_MAX = 4 * MIB };

struct download {
    struct task task;
    struct request *request;
};

static void finish(struct task *task) { request_finish(CONTAINER_OF(task, struct download, task)->request); }

static void read_zip(struct task *task) {
    struct request *r = CONTAINER_OF(task, struct download, task)->request;
    struct buffer zip = {0};
    if (blob_read(r->broker, value_int(r->resource->value, "Code", 0), &zip, r->error))
        value_add(r->arena, r->output, "ZipFile", VALUE_BYTES)->text = arena_take_buffer(r->arena, &zip);
    buffer_free(&zip);
    task->run = finish;
    r->call->executor->post(r->call->executor, task);
}

bool lambda_get_function_code(struct request *r) {
    if (value_int(value_get(r->resource->value, "Configuration"), "CodeSize", 0) > DOWNLOAD_BYTES_MAX)
        return refuse(r->error, &LAMBDA_TOO_LARGE, "Only a zip of up to %d bytes can be read back.",
                      DOWNLOAD_BYTES_MAX);
    struct download *download = ARENA_NEW(r->arena, struct download);
    *download = (struct download){{read_zip}, r};
    r->call->executor->offload(r->call->executor, &download->task);
    return true;
}
