#include "api/lambda/engine.h"
#include "api/lambda/handlers.h"
#include "api/tags.h"
#include "base/encoding.h"
#include "broker/blob.h"
#include "broker/hidden_queue.h"
#include "workers/archive.h"

enum { EVENT_RETENTION_S = 14 * 24 * 3600 };

/* A zip is decoded, checked and stored on a thread that may block, outside the catalog's lock. The request
 * then runs again. */
struct upload {
    struct task task;
    struct request *request;
    struct slice zip;
    struct arena holder; /* of the blob, until the request has kept it or failed */
    int64_t blob;
    uint8_t digest[SHA256_LEN];
};

static void resume_request(struct task *task) {
    struct upload *upload = CONTAINER_OF(task, struct upload, task);
    struct request *r = upload->request;
    if (r->error->kind)
        request_finish(r);
    else
        request_restart(r);
    r->state = NULL;
    arena_free(&upload->holder);
}

static bool decode_zip(struct request *r, struct slice *zip) {
    if (!base64_decode(r->arena, *zip, zip))
        return refuse(r->error, &ERROR_MALFORMED, "ZipFile is not valid base64.");
    return zip->len <= ZIP_BYTES_MAX ||
           refuse(r->error, &LAMBDA_TOO_LARGE, "Zipped size must be smaller than %d bytes", ZIP_BYTES_MAX);
}

static void store_zip(struct task *task) {
    struct upload *upload = CONTAINER_OF(task, struct upload, task);
    struct request *r = upload->request;
    if (decode_zip(r, &upload->zip) && archive_unpack(upload->zip, NULL, r->error) &&
        blob_write(r->broker, &upload->holder, upload->zip, &upload->blob, r->error))
        sha256(upload->zip, upload->digest);
    task->run = resume_request;
    r->call->executor->post(r->call->executor, task);
}

static bool start_upload(struct request *r, struct slice zip) {
    if (!zip.len)
        return refuse(r->error, &LAMBDA_INVALID, "Please provide a source for function code, as ZipFile.");
    struct upload *upload = r->state = ARENA_NEW(r->arena, struct upload);
    *upload = (struct upload){{store_zip}, r, zip};
    r->call->executor->offload(r->call->executor, &upload->task);
    return true;
}

static bool deploy(struct request *r, struct value *function, const struct change *others,
                   size_t other_count) {
    if (!is_needless(r, function)) {
        value_set_int(r->arena, function, "Deployment", catalog_new_id(r->broker));
        configuration_touch(r, value_get(function, "Configuration"));
    }
    r->output = value_copy(r->arena, value_get(function, "Configuration"));
    return save_resource(r, FUNCTION_KIND, function, others, other_count);
}

static bool deploy_upload(struct request *r, struct value *function, struct change other) {
    const struct upload *upload = r->state;
    struct value *configuration = value_get(function, "Configuration");
    value_set_int(r->arena, function, "Code", upload->blob);
    value_set_int(r->arena, configuration, "CodeSize", (int64_t)upload->zip.len);
    value_set_text(r->arena, configuration, "CodeSha256",
                   base64_encode(r->arena, slice_at(upload->digest, SHA256_LEN)));
    struct slice description = arena_printf(r->arena, "the code of function %.*s",
                                            SLICE_ARG(value_text(configuration, "FunctionName")));
    return deploy(r, function, (struct change[]){blob_keeping(r->arena, upload->blob, description), other},
                  2);
}

static struct change dropping_code(struct request *r) {
    return blob_dropping(r->arena, value_int(r->resource->value, "Code", 0));
}

bool lambda_create_function(struct request *r) {
    if (r->resource)
        return refuse(r->error, &LAMBDA_CONFLICT, "Function already exist: %.*s",
                      SLICE_ARG(r->resource_name));
    struct value *function = value_new(r->arena, VALUE_OBJECT), *tags = value_get(r->input, "Tags");
    struct slice arn = function_arn(r->arena, r->server, r->resource_name);
    if (!configuration_apply(r, value_append(function, S("Configuration"), configuration_new(r))) ||
        !tags_add(r, function, tags, &LAMBDA_INVALID) ||
        (value_count(tags) && !access_require(r, "lambda:TagResource", arn, NULL)))
        return false;
    if (!r->state) return start_upload(r, value_text(value_get(r->input, "Code"), "ZipFile"));
    value_add_int(r->arena, function, "Id", catalog_new_id(r->broker));
    return deploy_upload(r, function,
                         (struct change){HIDDEN_QUEUE_KIND, event_queue_name(r->arena, r->resource_name),
                                         hidden_queue_new(r->broker, r->arena, EVENT_RETENTION_S)});
}

bool lambda_update_function_code(struct request *r) {
    struct value *function = edit_resource(r);
    if (!check_revision(r) || !configuration_apply(r, value_get(function, "Configuration"))) return false;
    return r->state ? deploy_upload(r, function, dropping_code(r))
                    : start_upload(r, value_text(r->input, "ZipFile"));
}

bool lambda_update_function_configuration(struct request *r) {
    struct value *function = edit_resource(r);
    return check_revision(r) && configuration_apply(r, value_get(function, "Configuration")) &&
           deploy(r, function, NULL, 0);
}

bool lambda_delete_function(struct request *r) {
    struct change others[] = {dropping_code(r),
                              {HIDDEN_QUEUE_KIND, event_queue_name(r->arena, r->resource_name)}};
    return save_resource(r, FUNCTION_KIND, NULL, others, COUNT_OF(others));
}

static struct value *configuration_of(struct request *r, const struct document *function) {
    return value_copy(r->arena, value_get(function->value, "Configuration"));
}

bool lambda_get_function(struct request *r) {
    struct arena *a = r->arena;
    struct value *tags = tags_of(a, r->resource);
    int64_t reserved = value_int(r->resource->value, "Reserved", -1);
    value_append(r->output, S("Configuration"), configuration_of(r, r->resource));
    value_add_text(a, value_add(a, r->output, "Code", VALUE_OBJECT), "RepositoryType", S("S3"));
    if (tags->count) value_append(r->output, S("Tags"), tags);
    if (reserved >= 0)
        value_add_int(a, value_add(a, r->output, "Concurrency", VALUE_OBJECT), "ReservedConcurrentExecutions",
                      reserved);
    return true;
}

bool lambda_get_function_configuration(struct request *r) {
    r->output = configuration_of(r, r->resource);
    return true;
}

bool lambda_list_functions(struct request *r) {
    return lambda_page(r, (struct selection){FUNCTION_KIND}, "Functions", configuration_of);
}

bool lambda_list_versions_by_function(struct request *r) {
    struct value *latest = configuration_of(r, r->resource);
    value_set_text(r->arena, latest, "FunctionArn",
                   arena_printf(r->arena, "%.*s:$LATEST", SLICE_ARG(value_text(latest, "FunctionArn"))));
    value_append(value_add(r->arena, r->output, "Versions", VALUE_LIST), NO_SLICE, latest);
    return true;
}

bool lambda_get_function_code_signing_config(struct request *r) {
    value_add_text(r->arena, r->output, "FunctionName", r->resource_name);
    return true;
}
