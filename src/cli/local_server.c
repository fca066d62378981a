#include "cli/local_server.h"

#include "cli/data_directory.h"
#include "cli/endpoint.h"
#include "cli/files.h"
#include "cli/options.h"
#include "cli/shell.h"

static const struct running_server *serving(struct arena *a, const struct running_server *servers,
                                            const char *data) {
    const char *path = data ? path_absolute(a, data) : NULL;
    for (; path && servers; servers = servers->next)
        if (servers->data_path && strcmp(servers->data_path, path) == 0) return servers;
    return NULL;
}

static const struct running_server *listening(const struct running_server *servers, const char *endpoint) {
    while (servers && strcmp(servers->address, endpoint_authority(endpoint)) != 0) servers = servers->next;
    return servers;
}

static const struct running_server *pick(struct arena *a, const struct running_server *servers,
                                         const struct local_server_choice *choice, const char *endpoint) {
    bool data_flag = choice->data && !option_is_from_variable(choice->data, "SLUICE_DATA");
    bool listen_flag = choice->listen && !option_is_from_variable(choice->listen, "SLUICE_LISTEN");
    const struct running_server *by_data = serving(a, servers, choice->data);
    const struct running_server *by_listen = choice->listen ? listening(servers, endpoint) : NULL;
    /* A flag outranks a variable, which may have been exported for another server. */
    if (data_flag) return by_data;
    if (listen_flag) return by_listen;
    if (choice->data || choice->listen) return by_data ? by_data : by_listen;

    struct error ignored;
    by_data = serving(a, servers, data_directory_default(a, &ignored));
    if (by_data) return by_data;
    return servers && !servers->next ? servers : NULL;
}

static const struct running_server *describe(struct arena *a, const struct local_server_choice *choice,
                                             const char *endpoint, struct error *error) {
    struct running_server *server = ARENA_NEW(a, struct running_server);
    if (!access_key_from_environment(&server->root_key, error)) return NULL;
    struct data_directory_options options = {.path = choice->data ? choice->data
                                                                  : data_directory_default(a, error),
                                             .access = DATA_READ,
                                             .key_file = choice->key_file};
    const struct data_directory *directory = options.path ? data_directory_open(a, &options, error) : NULL;
    if (!directory) return NULL;
    server->endpoint = endpoint;
    server->region = directory->manifest.region;
    server->data_path = directory->path;
    if (!server->root_key.id) server->root_key = directory->manifest.root_key;
    return server;
}

static void explain(struct arena *a, const struct running_server *servers, struct error *error) {
    if (!servers) {
        error_set(error, error->kind, "Found no running server; start one with 'sluice serve'. %s",
                  error->message);
        return;
    }
    struct buffer flags = {0};
    for (; servers; servers = servers->next)
        buffer_printf(&flags, "\n  --listen %s", shell_word(a, servers->address));
    error_set(error, error->kind, "%s\nPick a running server with one of:%s", error->message,
              arena_take_buffer(a, &flags).ptr);
}

const struct running_server *local_server_find(struct arena *a, struct local_server_choice choice,
                                               bool *running, struct error *error) {
    const char *endpoint = endpoint_of_listen(a, choice.listen ? choice.listen : DEFAULT_LISTEN);
    if (!endpoint) {
        error_set(error, &ERROR_INTERNAL, "--listen must be HOST:PORT, such as " DEFAULT_LISTEN ", not '%s'.",
                  choice.listen);
        return NULL;
    }
    const struct running_server *servers = running_list(a, choice.runtime_directory);
    const struct running_server *server = pick(a, servers, &choice, endpoint);
    *running = server != NULL;
    if (!server) server = describe(a, &choice, endpoint, error);
    if (!server) explain(a, servers, error);
    return server;
}
