#include "cli/client/server_access.h"

#include "cli/client/failure.h"
#include "cli/client/profile.h"
#include "cli/files.h"
#include "cli/keys.h"
#include "cli/local_server.h"

static const char *either(const char *first, const char *second) { return first ? first : second; }

static struct server_access as_root_of(const struct running_server *server) {
    return (struct server_access){server->endpoint, server->region, server->root_key};
}

/* Leaves the key NULL if the file has none for that profile. */
static bool read_profile(struct arena *a, const char *name, struct server_access *access,
                         struct error *error) {
    const char *path = either(environment_value("AWS_SHARED_CREDENTIALS_FILE"),
                              path_join(a, either(environment_value("HOME"), "/"), ".aws/credentials"));
    struct slice file = S("");
    if (!path_is_missing(path) && !file_read(a, path, MIB, &file, error)) return false;
#define SETTING(key) arena_copy(a, profile_setting(file, slice_of(name), S(key))).ptr
    *access = (struct server_access){SETTING("endpoint_url"),
                                     SETTING("region"),
                                     {SETTING("aws_access_key_id"), SETTING("aws_secret_access_key")},
                                     SETTING("aws_session_token"),
                                     SETTING("ca_bundle")};
    if (!access->key.secret) access->key.id = NULL;
    return access->key.id || strcmp(name, "default") == 0 ||
           complain(error, "%s has no access key for the profile '%s'.", path, name);
}

static bool find_local(struct arena *a, struct server_access *access, struct error *error) {
    struct local_server_choice choice = {environment_value("SLUICE_DATA"), environment_value("SLUICE_LISTEN"),
                                         environment_value("SLUICE_KEY_FILE"),
                                         environment_value("SLUICE_RUNTIME_DIR")};
    bool running = false;
    const struct running_server *server = local_server_find(a, choice, &running, error);
    if (!server || !running)
        return refuse(error, &CLI_UNREACHABLE,
                      "Cannot tell which server to use. Start one with 'sluice serve', or name one with "
                      "--endpoint.");
    *access = as_root_of(server);
    return true;
}

static bool find_key(struct arena *a, const char *endpoint, struct server_access *access,
                     struct error *error) {
    *access = (struct server_access){
        .key = {environment_value("AWS_ACCESS_KEY_ID"), environment_value("AWS_SECRET_ACCESS_KEY")},
        .session_token = environment_value("AWS_SESSION_TOKEN")};
    if (access->key.id && access->key.secret) return true;
    if (access->key.id || access->key.secret)
        return complain(error, "Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither.");
    if (environment_value("AWS_PROFILE"))
        return read_profile(a, environment_value("AWS_PROFILE"), access, error);
    for (struct running_server *s = running_list(a, environment_value("SLUICE_RUNTIME_DIR")); s;
         s = s->next) {
        if (strcmp(s->endpoint, endpoint) != 0) continue;
        *access = as_root_of(s);
        return true;
    }
    return read_profile(a, "default", access, error);
}

/* Amazon takes only signatures for the region in its host's name. */
static const char *region_in_endpoint(struct arena *a, const char *endpoint) {
    struct slice rest = slice_of(endpoint), service, region;
    bool named = slice_next(&rest, '.', &service) && slice_next(&rest, '.', &region) &&
                 slice_starts_with(rest, S("amazonaws.com"));
    return named ? arena_copy(a, region).ptr : NULL;
}

/* A server of this user's is known by its own certificate. */
static const char *find_ca_bundle(struct arena *a, const struct server_access *access) {
    if (!slice_starts_with(slice_of(access->endpoint), S("https://"))) return NULL;
    for (struct running_server *s = running_list(a, environment_value("SLUICE_RUNTIME_DIR")); s; s = s->next)
        if (strcmp(s->endpoint, access->endpoint) == 0 && s->certificate_path) return s->certificate_path;
    return NULL;
}

bool server_access_find(struct arena *a, struct server_choice choice, struct server_access *access,
                        struct error *error) {
    *access = (struct server_access){0};
    if (choice.profile && !read_profile(a, choice.profile, access, error)) return false;
    const char *endpoint = either(choice.endpoint, access->endpoint);
    if (endpoint) {
        if (slice_ends_with(slice_of(endpoint), S("/")))
            endpoint = arena_copy(a, slice_at(endpoint, strlen(endpoint) - 1)).ptr;
        if (!choice.profile && !find_key(a, endpoint, access, error)) return false;
    } else {
        struct server_access local;
        if (!find_local(a, &local, error)) return false;
        if (!choice.profile) *access = local;
        endpoint = local.endpoint;
    }
    access->endpoint = endpoint;
    access->ca_bundle =
        either(environment_value("AWS_CA_BUNDLE"), either(access->ca_bundle, find_ca_bundle(a, access)));
    if (!access->key.id)
        access->key = (struct access_key){"none", "none"}; /* for a server that checks none */

    const char *regions[] = {choice.region,
                             region_in_endpoint(a, endpoint),
                             environment_value("AWS_REGION"),
                             environment_value("AWS_DEFAULT_REGION"),
                             access->region,
                             "us-east-1"};
    access->region = NULL;
    for (size_t i = 0; !access->region; i++) access->region = regions[i];

    const char *in_headers[] = {access->key.id, access->region, either(access->session_token, "")};
    for (size_t i = 0; i < COUNT_OF(in_headers); i++)
        if (strpbrk(in_headers[i], "\r\n"))
            return complain(error, "The access key id, region or session token holds a line break.");
    return true;
}
