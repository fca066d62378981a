#include "cli/config/config.h"

#include "broker/catalog.h"
#include "broker/threads.h"
#include "cli/config/section.h"
#include "cli/files.h"

/* In the order they are applied: a section may refer to those above it. */
static const struct section {
    const char *name;
    section_applier *apply;
} sections[] = {
    {"users", config_apply_users},         {"roles", config_apply_roles},   {"queues", config_apply_queues},
    {"functions", config_apply_functions}, {"topics", config_apply_topics}, {"groups", config_apply_groups},
    {"alarms", config_apply_alarms},
};

struct config {
    const struct value *entries[COUNT_OF(sections)];
};

const struct config *config_read(struct arena *a, const char *path, struct error *error) {
    struct slice text;
    if (!file_read(a, path, CONFIG_BYTES_MAX, &text, error)) return NULL;
    const struct value *root = tree_parse(a, path, text, error);

    struct config *config = ARENA_NEW(a, struct config);
    const char *names[COUNT_OF(sections)];
    for (size_t i = 0; i < COUNT_OF(sections); i++) names[i] = sections[i].name;
    if (!root || !tree_members(root, names, COUNT_OF(sections), config->entries, error)) return NULL;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (!tree_check_mapping(config->entries[i], error)) return NULL;
    return config;
}

static bool apply_sections(const struct config *config, struct api *api, const struct api_options *server,
                           struct error *error) {
    struct arena arena = {0};
    struct config_pass pass = {&arena, server, config_calls_new(api, server->broker), error};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(sections); i++) ok = sections[i].apply(&pass, config->entries[i]);
    config_calls_free(pass.calls);
    arena_free(&arena);
    return ok;
}

static bool rehearse(const struct config *config, const struct api_options *real, bool *changes,
                     struct error *error) {
    struct clock clock = system_clock();
    struct broker_options options = {.clock = &clock};
    random_bytes(options.data_key, KEY_LEN);
    random_bytes(options.salt, KEY_LEN);
    struct api_options scratch = *real;
    scratch.audit = false;
    scratch.broker = broker_open(&options, error);
    if (!scratch.broker) return false;

    bool ok = !real->broker || catalog_copy(scratch.broker, real->broker, error);
    struct broker_threads *threads = broker_threads_start(scratch.broker);
    struct api *api = api_new(&scratch);
    uint64_t version = catalog_version(scratch.broker);
    ok = ok && apply_sections(config, api, &scratch, error);
    *changes = catalog_version(scratch.broker) != version;

    api_free(api);
    broker_threads_stop(threads);
    broker_close(scratch.broker);
    return ok;
}

bool config_rehearse(const struct config *config, const struct api_options *real, struct error *error) {
    bool changes;
    return rehearse(config, real, &changes, error);
}

bool config_apply(const struct config *config, struct api *api, const struct api_options *server,
                  struct error *error) {
    bool changes;
    if (!rehearse(config, server, &changes, error)) return false;
    return !changes || apply_sections(config, api, server, error) ||
           complain(error, "The config file was applied only in part; the next start will finish it. %s",
                    error->message);
}
