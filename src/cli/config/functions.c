/* The `functions:` section. Apart from the few keys below, an entry's members go to Lambda's actions as they
 * are, and those write nothing if nothing differs. */
#include "api/arn.h"
#include "api/lambda/lambda.h"
#include "base/encoding.h"
#include "cli/config/readers.h"
#include "cli/config/remembered.h"
#include "cli/files.h"
#include "workers/archive.h"
#include "workers/confinement.h"

#define NOT_FOUND "ResourceNotFoundException"

enum own_key { CODE, TRIGGERS, PERMISSIONS, ROLE, RESERVED, TAGS, DEAD_LETTERS, OWN_KEYS };
static const char *const OWN_KEY_NAMES[OWN_KEYS] = {
    "code", "triggers", "permissions", "Role", "ReservedConcurrentExecutions", "Tags", "DeadLetterConfig"};

struct section {
    struct config_pass *pass;
    struct value *triggers, *permissions; /* in the file, as they are remembered */
};

struct answer {
    struct arena *arena;
    const struct value *output;
};

static void keep_output(void *answer, const struct value *output) {
    ((struct answer *)answer)->output = value_copy(((struct answer *)answer)->arena, output);
}

/* Later calls need the earlier ones' results. *output stays NULL if there is no such thing. */
static bool call_lambda(struct config_pass *pass, const char *action, struct value *input,
                        const struct value *source, const struct value **output) {
    struct answer answer = {pass->arena};
    config_call(pass->calls,
                (struct config_call){"lambda", action, input, source, value_has_members(source),
                                     output || !source ? NOT_FOUND : NULL, keep_output, &answer});
    bool ok = config_calls_wait(pass->calls, pass->error);
    if (output) *output = answer.output;
    return ok;
}

/* With the members of `settings`, which may be NULL. */
static struct value *input_for(struct config_pass *pass, struct slice function,
                               const struct value *settings) {
    struct value *input = value_has_members(settings) ? value_copy(pass->arena, settings)
                                                      : value_new(pass->arena, VALUE_OBJECT);
    value_set_text(pass->arena, input, "FunctionName", function);
    return input;
}

static struct value *take_member(struct value *object, const char *name) {
    VALUE_EACH(member, object) {
        if (!slice_equal_nocase(member->key, slice_of(name))) continue;
        value_remove(object, member);
        return member;
    }
    return NULL;
}

/* A function. */

static bool zip_code(struct config_pass *pass, const struct value *node, struct slice *zip) {
    struct arena *a = pass->arena;
    struct slice given = read_text(pass, node);
    if (!given.ptr) return false;
    const char *path = path_beside_file(pass, node, given).ptr;
    bool ok = slice_ends_with(given, S(".zip"))
                  ? file_read(a, path, ZIP_BYTES_MAX, zip, pass->error)
                  : archive_pack(a, path, pass->server->code->secrets, zip, pass->error);
    return ok || tree_refuse(pass->error, node, "%s", pass->error->message);
}

static bool read_settings(struct config_pass *pass, const struct value *entry, const struct value *const *own,
                          struct value **settings) {
    struct arena *a = pass->arena;
    struct slice role = read_text(pass, own[ROLE]);
    if (!role.ptr || !tree_check_mapping(own[DEAD_LETTERS], pass->error)) return false;
    *settings = input_for(pass, entry->key, entry);
    for (size_t i = 0; i < OWN_KEYS; i++) take_member(*settings, OWN_KEY_NAMES[i]);
    if (!slice_contains(role, S(":")))
        role = arena_printf(a, "arn:aws:iam::%s:role/%s", pass->server->account, role.ptr);
    value_add_text(a, *settings, "Role", role);
    const struct value *target = NULL;
    return !own[DEAD_LETTERS] ||
           (tree_members(own[DEAD_LETTERS], (const char *[]){"TargetArn"}, 1, &target, pass->error) &&
            add_read(pass, value_add(a, *settings, "DeadLetterConfig", VALUE_OBJECT), "TargetArn",
                     read_queue_arn, target));
}

static bool deploy(struct config_pass *pass, const struct value *entry, const struct value *const *own) {
    struct arena *a = pass->arena;
    struct value *settings, *code = input_for(pass, entry->key, NULL);
    const struct value *current;
    struct slice zip;
    if (!read_settings(pass, entry, own, &settings) || !zip_code(pass, own[CODE], &zip) ||
        !call_lambda(pass, "GetFunctionConfiguration", input_for(pass, entry->key, NULL), entry, &current))
        return false;
    if (!current) {
        value_add_text(a, value_add(a, settings, "Code", VALUE_OBJECT), "ZipFile", base64_encode(a, zip));
        return call_lambda(pass, "CreateFunction", settings, entry, NULL);
    }

    uint8_t digest[SHA256_LEN];
    sha256(zip, digest);
    struct value *architectures = take_member(settings, "Architectures");
    if (architectures) value_append(code, architectures->key, architectures);
    if (!call_lambda(pass, "UpdateFunctionConfiguration", settings, entry, NULL)) return false;
    if (slice_equal(base64_encode(a, slice_at(digest, sizeof digest)), value_text(current, "CodeSha256")))
        return true;
    value_add_text(a, code, "ZipFile", base64_encode(a, zip));
    return call_lambda(pass, "UpdateFunctionCode", code, own[CODE], NULL);
}

static bool reserve_and_tag(struct config_pass *pass, struct slice name, const struct value *const *own) {
    struct value *reservation = input_for(pass, name, NULL), *tagging = value_new(pass->arena, VALUE_OBJECT);
    value_add_text(pass->arena, tagging, "Resource", name);
    return add_read(pass, reservation, OWN_KEY_NAMES[RESERVED], read_number, own[RESERVED]) &&
           read_tags(pass, own[TAGS], value_add(pass->arena, tagging, "Tags", VALUE_OBJECT)) &&
           (!own[RESERVED] ||
            call_lambda(pass, "PutFunctionConcurrency", reservation, own[RESERVED], NULL)) &&
           (!own[TAGS] || call_lambda(pass, "TagResource", tagging, own[TAGS], NULL));
}

/* Triggers and permissions. `identity` is an input that names one. */

static bool declare(struct config_pass *pass, const char *what, struct value *declared,
                    struct value *identity) {
    struct slice key = arena_printf(pass->arena, "%.*s %.*s", SLICE_ARG(identity->first->text),
                                    SLICE_ARG(identity->last->text));
    return config_remember(pass, what, key, value_append(declared, key, value_copy(pass->arena, identity)));
}

/* Absent if there is none. */
static bool find_trigger(struct config_pass *pass, const struct value *identity, struct slice *uuid) {
    const struct value *found;
    if (!call_lambda(pass, "ListEventSourceMappings", value_copy(pass->arena, identity), NULL, &found))
        return false;
    *uuid = value_text(value_first(value_get(found, "EventSourceMappings")), "UUID");
    return true;
}

static bool apply_trigger(struct section *s, struct slice function, const struct value *entry) {
    struct config_pass *pass = s->pass;
    struct arena *a = pass->arena;
    /* Under one spelling, or a change to another would count as taking the trigger out. */
    struct slice name = slice_contains(entry->key, S(":")) ? arn_resource(entry->key, "sqs") : entry->key;
    struct slice queue = name.ptr ? arn_make(a, pass->server, "sqs", name) : entry->key, uuid;
    struct value *identity = input_for(pass, function, NULL), *input = input_for(pass, function, entry);
    value_add_text(a, identity, "EventSourceArn", queue);
    if (!tree_check_mapping(entry, pass->error) || !declare(pass, "triggers", s->triggers, identity) ||
        !find_trigger(pass, identity, &uuid))
        return false;
    struct value *enabled = take_member(input, "Enabled");
    value_append(input, S("Enabled"), enabled ? enabled : value_new_text(a, S("true")));
    value_set_text(a, input, uuid.ptr ? "UUID" : "EventSourceArn", uuid.ptr ? uuid : queue);
    return call_lambda(pass, uuid.ptr ? "UpdateEventSourceMapping" : "CreateEventSourceMapping", input, entry,
                       NULL);
}

static bool disable_trigger(struct config_pass *pass, const struct value *identity) {
    struct slice uuid;
    if (!find_trigger(pass, identity, &uuid)) return false;
    struct value *input = value_new(pass->arena, VALUE_OBJECT);
    value_add_text(pass->arena, input, "UUID", uuid);
    value_add_bool(pass->arena, input, "Enabled", false);
    return !uuid.ptr || call_lambda(pass, "UpdateEventSourceMapping", input, NULL, NULL);
}

static bool apply_permission(struct section *s, struct slice function, const struct value *entry) {
    struct config_pass *pass = s->pass;
    struct value *identity = input_for(pass, function, NULL), *input = input_for(pass, function, entry);
    value_add_text(pass->arena, identity, "StatementId", entry->key);
    value_set_text(pass->arena, input, "StatementId", entry->key);
    return tree_check_mapping(entry, pass->error) &&
           declare(pass, "function permissions", s->permissions, identity) &&
           call_lambda(pass, "AddPermission", input, entry, NULL);
}

static bool remove_permission(struct config_pass *pass, const struct value *identity) {
    return call_lambda(pass, "RemovePermission", value_copy(pass->arena, identity), NULL, NULL);
}

static bool undo_those_taken_out(struct config_pass *pass, const char *what, const struct value *declared,
                                 bool (*undo)(struct config_pass *, const struct value *identity)) {
    VALUE_EACH(note, config_recall(pass, what, declared)) {
        if (!undo(pass, note) || !config_remember(pass, what, note->key, NULL)) return false;
    }
    return true;
}

static bool apply_function(struct section *s, const struct value *entry) {
    struct config_pass *pass = s->pass;
    const struct value *own[OWN_KEYS] = {0};
    if (!tree_check_mapping(entry, pass->error)) return false;
    VALUE_EACH(member, entry) {
        for (size_t i = 0; i < OWN_KEYS; i++)
            if (slice_equal_nocase(member->key, slice_of(OWN_KEY_NAMES[i]))) own[i] = member;
    }
    if (!own[CODE] || !own[ROLE])
        return tree_refuse(pass->error, entry, "A function needs %s.",
                           own[CODE] ? "a Role" : "code: a folder or a zip");
    if (!tree_check_mapping(own[TRIGGERS], pass->error) ||
        !tree_check_mapping(own[PERMISSIONS], pass->error) || !deploy(pass, entry, own) ||
        !reserve_and_tag(pass, entry->key, own))
        return false;
    VALUE_EACH(trigger, own[TRIGGERS]) {
        if (!apply_trigger(s, entry->key, trigger)) return false;
    }
    VALUE_EACH(permission, own[PERMISSIONS]) {
        if (!apply_permission(s, entry->key, permission)) return false;
    }
    return true;
}

bool config_apply_functions(struct config_pass *pass, const struct value *entries) {
    struct section s = {pass, value_new(pass->arena, VALUE_OBJECT), value_new(pass->arena, VALUE_OBJECT)};
    VALUE_EACH(entry, entries) {
        if (!apply_function(&s, entry)) return false;
    }
    return undo_those_taken_out(pass, "triggers", s.triggers, disable_trigger) &&
           undo_those_taken_out(pass, "function permissions", s.permissions, remove_permission);
}
