#include "cli/bench/target.h"

#include <netdb.h>

#include "cli/files.h"
#include "cli/local_server.h"

static const char *variable(const char *name) {
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

static void adopt(struct target *target, const struct running_server *server) {
    *target =
        (struct target){.endpoint = server->endpoint, .key = server->root_key, .region = server->region};
}

static bool find_local(struct arena *a, struct target *target, struct error *error) {
    struct local_server_choice choice = {variable("SLUICE_DATA"), variable("SLUICE_LISTEN"),
                                         variable("SLUICE_KEY_FILE"), variable("SLUICE_RUNTIME_DIR")};
    bool running = false;
    const struct running_server *server = local_server_find(a, choice, &running, error);
    if (!server || !running)
        return complain(error, "Cannot tell which server to load. Start one with 'sluice serve', or name one "
                               "with --endpoint.");
    adopt(target, server);
    return true;
}

static bool find_key(struct arena *a, const char *endpoint, struct target *target, struct error *error) {
    const char *region = variable("AWS_REGION") ? variable("AWS_REGION") : variable("AWS_DEFAULT_REGION");
    *target = (struct target){.endpoint = endpoint,
                              .key = {variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")},
                              .region = region ? region : "us-east-1",
                              .session_token = variable("AWS_SESSION_TOKEN")};
    if (target->key.id && target->key.secret) return true;
    if (target->key.id || target->key.secret)
        return complain(error, "Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither.");
    target->key = (struct access_key){"bench", "bench"}; /* enough for a server that checks none */
    for (struct running_server *s = running_list(a, variable("SLUICE_RUNTIME_DIR")); s; s = s->next)
        if (strcmp(s->endpoint, endpoint) == 0) adopt(target, s);
    return true;
}

static bool resolve(const char *host, const char *port, struct target *target, struct error *error) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int rc = getaddrinfo(host, port, &hints, &found);
    if (rc != 0) return complain(error, "Cannot find %s: %s.", target->authority, gai_strerror(rc));
    /* "localhost" has both families, and servers listen on IPv4 unless told otherwise. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next) chosen = chosen->ai_next;
    memcpy(&target->address, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

static bool locate(struct arena *a, struct target *target, struct error *error) {
    struct slice host = slice_of(target->endpoint);
    if (slice_starts_with(host, S("https://")))
        return complain(error, "This command cannot speak https yet. Give an http:// endpoint.");
    target->redis = slice_take_prefix(&host, S("redis://"));
    bool known = target->redis || slice_take_prefix(&host, S("http://"));
    if (slice_ends_with(host, S("/"))) host.len--;
    target->authority = arena_copy(a, host).ptr;

    int64_t port = target->redis ? 6379 : 80;
    struct slice digits = slice_after_last(host, ':');
    if (digits.len < host.len && slice_to_int(digits, &port)) host.len -= digits.len + 1;
    bool bracketed = slice_ends_with(host, S("]")) && slice_take_prefix(&host, S("["));
    const char *name = arena_copy(a, slice_head(host, host.len - bracketed)).ptr;
    if (!known || !*name || strpbrk(name, bracketed ? "/@?# " : "/@?# :") || port < 1 || port > UINT16_MAX)
        return complain(error, "The endpoint must be http://HOST:PORT or redis://HOST:PORT, with no path, "
                               "user or password.");
    return resolve(name, arena_printf(a, "%d", (int)port).ptr, target, error);
}

bool target_find(struct arena *a, const char *endpoint, struct target *target, struct error *error) {
    return (endpoint ? find_key(a, endpoint, target, error) : find_local(a, target, error)) &&
           locate(a, target, error);
}
