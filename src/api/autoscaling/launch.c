/* What a worker is given, and what is kept from it. */
#include "api/access.h"
#include "api/autoscaling/crew.h"
#include "api/iam/entities.h"
#include "broker/index.h"
#include "workers/scratch.h"

/* All of /dev is withheld but these, since its disks hold the data directory. */
static const char *const ALWAYS_WRITABLE[] = {"/tmp",      "/var/tmp",  "/dev/shm",    "/dev/null",
                                              "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"};

bool worker_session(struct api *api, struct arena *a, struct slice group, const struct value *launch,
                    struct slice session_name, struct identity *session, struct error *error) {
    struct identity service = identity_of_service(WORKER_PRINCIPAL, group_arn(a, api_options(api), group));
    return access_assume_role(api, a, &service, value_text(launch, "Role"), session_name, session, error);
}

/* With room for `extra` more before the NULL. */
static const char **strings_of(struct arena *a, const struct value *list, size_t extra) {
    const char **strings = ARENA_ARRAY(a, const char *, value_count(list) + extra + 1), **next = strings;
    VALUE_EACH(item, list) *next++ = arena_copy(a, item->text).ptr;
    return strings;
}

static bool any_in_shm(const char *const *paths) {
    for (; *paths; paths++)
        if (slice_starts_with(slice_of(*paths), S("/dev/shm"))) return true;
    return false;
}

static const struct confinement *confine(struct arena *a, const struct code_policy *policy,
                                         const struct value *launch, const char *directory, bool in_memory) {
    static const char *const EVERYTHING[] = {"/", NULL};
    const struct value *listed = value_get(launch, "Writable");
    const char **writable = strings_of(a, listed, COUNT_OF(ALWAYS_WRITABLE) + 1);
    writable[value_count(listed)] = directory;
    /* No file could be made beside a secret, such as the runtime directory, and a semaphore is such a file.
     */
    bool own_shm = any_in_shm(policy->secrets) && !any_in_shm(writable);
    memcpy(writable + value_count(listed) + 1, ALWAYS_WRITABLE, sizeof ALWAYS_WRITABLE);

    size_t count = 0;
    while (policy->secrets[count]) count++;
    const char **secrets =
        memcpy(ARENA_ARRAY(a, const char *, count + 3), policy->secrets, count * sizeof *secrets);
    secrets[count] = "/dev";
    if (in_memory) secrets[count + 1] = SCRATCH_PARENT_WITHOUT_DATA;

    struct confinement *c = ARENA_NEW(a, struct confinement);
    *c = (struct confinement){EVERYTHING, writable, secrets, .own_shm = own_shm};
    return c;
}

static void add_secret(struct arena *a, const struct document *key, struct value *secrets) {
    value_add_text(a, secrets, NULL, value_text(key->value, "Secret"));
}

/* The config file takes its users' secrets from variables of any name. */
static struct value *inherited_variables(struct arena *a, struct broker *b) {
    static const struct index BY_SECRET = {ACCESS_KEY_KIND, add_secret};
    struct value *variables = value_new(a, VALUE_MAP);
    size_t count;
    for (const char **variable = process_inherited_environment(a, 0, &count); *variable; variable++) {
        struct slice text = slice_of(*variable), name;
        if (slice_next(&text, '=', &name) && text.ptr && !index_count(b, &BY_SECRET, slice_trim(text)))
            value_append(variables, name, value_new_text(a, text));
    }
    return variables;
}

static const char **environment_of(struct arena *a, const struct group_worker *w,
                                   const struct credentials *credentials) {
    const struct crew *c = w->crew;
    const struct api_options *server = c->engine->server;
    const char *endpoint = c->engine->surroundings.endpoint;
    struct slice queue = c->queue;
    const struct {
        const char *name;
        struct slice text;
    } given[] = {
        {"AWS_ENDPOINT_URL", slice_of(endpoint)},
        {"AWS_REGION", slice_of(server->region)},
        {"AWS_DEFAULT_REGION", slice_of(server->region)},
        {"AWS_ACCESS_KEY_ID", credentials->key_id},
        {"AWS_SECRET_ACCESS_KEY", credentials->secret},
        {"AWS_SESSION_TOKEN", credentials->token},
        {"AWS_EC2_METADATA_DISABLED", S("true")},
        {"PYTHONUNBUFFERED", S("1")},
        {"WORKER_GROUP", c->name},
        {"WORKER_ID", w->id},
        {"QUEUE_URL",
         queue.ptr ? arena_printf(a, "%s/%s/%.*s", endpoint, server->account, SLICE_ARG(queue)) : NO_SLICE},
    };
    struct value *variables = inherited_variables(a, server->broker);
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (given[i].text.ptr) value_set_text(a, variables, given[i].name, given[i].text);
    VALUE_EACH(own, value_get(c->launch, "Environment"))
        value_set(variables, own->key, value_new_text(a, own->text));
    VALUE_EACH(variable, variables)
        variable->text = arena_printf(a, "%.*s=%.*s", SLICE_ARG(variable->key), SLICE_ARG(variable->text));
    return strings_of(a, variables, 0);
}

bool launch_prepare(struct arena *a, struct group_worker *w, struct process_options *options,
                    struct error *error) {
    const struct crew *c = w->crew;
    const struct code_policy *policy = c->engine->server->code;
    struct identity session;
    if (policy->unconfined && policy->refusal) return refuse(error, &SCALING_INVALID, "%s", policy->refusal);
    if (!worker_session(c->engine->api, a, c->name, c->launch, w->id, &session, error)) return false;
    struct credentials credentials = access_lend(c->engine->api, a, &session);
    w->key_id = arena_copy(&w->arena, credentials.key_id);
    options->command = strings_of(a, value_get(c->launch, "Command"), 0);
    options->environment = environment_of(a, w, &credentials);
    options->directory = arena_copy(a, value_text(c->launch, "Directory")).ptr;
    options->confinement = policy->unconfined ? NULL
                                              : confine(a, policy, c->launch, options->directory,
                                                        !c->engine->surroundings.data_path);
    return true;
}
