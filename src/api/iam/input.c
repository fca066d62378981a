/* IAM's errors, and its rules for names, paths and policy texts. */
#include <ctype.h>

#include "api/iam/handlers.h"
#include "base/encoding.h"

enum { PATH_MAX_CHARS = 512 };

#define IAM_ERROR(code, status) \
    { code, "com.amazonaws.iam#" code, status }

const struct error_kind IAM_NO_ENTITY = IAM_ERROR("NoSuchEntity", 404);
const struct error_kind IAM_EXISTS = IAM_ERROR("EntityAlreadyExists", 409);
const struct error_kind IAM_DELETE_CONFLICT = IAM_ERROR("DeleteConflict", 409);
const struct error_kind IAM_LIMIT = IAM_ERROR("LimitExceeded", 409);
const struct error_kind IAM_INVALID_INPUT = IAM_ERROR("InvalidInput", 400);
const struct error_kind IAM_VALIDATION = IAM_ERROR("ValidationError", 400);
const struct error_kind IAM_MALFORMED_POLICY = IAM_ERROR("MalformedPolicyDocument", 400);

bool refuse_member(struct request *r, const char *member, const char *constraint) {
    return refuse(r->error, &IAM_VALIDATION, "The specified value for %c%s is invalid. It must %s.",
                  tolower(member[0]), member + 1, constraint);
}

bool iam_check_name(struct request *r, const char *member, size_t min, size_t max) {
    struct slice name = value_text(r->input, member);
    bool good = name.len >= min && name.len <= max;
    for (size_t i = 0; good && i < name.len; i++)
        good = isalnum((uint8_t)name.ptr[i]) || memchr("_+=,.@-", name.ptr[i], 7);
    return good ||
           refuse_member(
               r, member,
               arena_printf(r->arena, "be %zu to %zu letters, digits and characters of +=,.@_-", min, max)
                   .ptr);
}

bool check_path(struct request *r, const char *member) {
    struct slice path = value_text(r->input, member);
    bool good =
        path.len <= PATH_MAX_CHARS && slice_starts_with(path, S("/")) && slice_ends_with(path, S("/"));
    for (size_t i = 0; good && i < path.len; i++) good = isgraph((uint8_t)path.ptr[i]);
    return good || !path.ptr ||
           refuse_member(r, member, "begin and end with /, and be at most 512 printable ASCII characters");
}

size_t policy_size(struct slice text) {
    size_t size = 0;
    for (size_t i = 0; i < text.len; i++) size += !isspace((uint8_t)text.ptr[i]);
    return size;
}

bool check_policy(struct request *r, struct slice text, enum policy_kind kind, size_t max) {
    if (policy_size(text) > max)
        return refuse(r->error, &IAM_LIMIT, "Cannot exceed quota for PolicySize: %zu", max);
    if (policy_parse(r->arena, text, kind, r->error)) return true;
    r->error->kind = &IAM_MALFORMED_POLICY;
    return false;
}

void add_policy_text(struct request *r, struct value *parent, const char *key, struct slice text) {
    struct buffer encoded = {0};
    percent_write(&encoded, text, "");
    value_add_text(r->arena, parent, key, arena_take_buffer(r->arena, &encoded));
}

void add_time(struct request *r, struct value *parent, const char *key, const struct value *created) {
    const int64_t first_built_in_ms = 1423247986000;
    value_add(r->arena, parent, key, VALUE_TIME)->integer =
        value_int(created, "Created", first_built_in_ms) / 1000 * 1000;
}
