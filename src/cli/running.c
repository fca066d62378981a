#include "cli/running.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encoding.h"
#include "cli/files.h"

#define FILE_PREFIX "sluice-server-"

/* A file is these fields, each ending with a NUL, since a key or a path may hold any other byte. */
#define AT(field) offsetof(struct running_server, field)
static const size_t fields[] = {
    AT(endpoint),         AT(region),
    AT(root_key.id),      AT(root_key.secret),
    AT(address),          AT(data_path),
    AT(certificate_path), AT(ca_bundle),
    AT(cluster_name),     AT(nats.urls),
    AT(nats.login.user),  AT(nats.login.password),
    AT(nats.login.token), AT(nats.login.credentials_file),
    AT(nats.ca_file),     AT(nats.certificate_file),
    AT(nats.key_file),
};
enum { FIELDS_NEVER_NULL = 5 }; /* the first ones */

static struct slice encode(struct arena *a, const struct running_server *server) {
    struct buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        buffer_add(&out, slice_of(*(const char *const *)((const char *)server + fields[i])));
        buffer_add_char(&out, '\0');
    }
    return arena_take_buffer(a, &out);
}

static struct running_server *decode(struct arena *a, struct slice rest) {
    struct running_server *server = ARENA_NEW(a, struct running_server);
    struct slice field;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!slice_next(&rest, '\0', &field) || !rest.ptr) return NULL;
        if (field.len || i < FIELDS_NEVER_NULL) *(const char **)((char *)server + fields[i]) = field.ptr;
    }
    return server;
}

const char *running_directory(struct arena *a, const char *directory) {
    return directory ? directory : arena_printf(a, "/dev/shm/sluice-%u", geteuid()).ptr;
}

/* Until `held` is freed nobody else looks, so a file is never seen between its creation and its lock. */
static bool lock_directory(struct arena *held, const char *directory, struct error *error) {
    struct stat status;
    int fd = file_open(held, directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (fd < 0 || fstat(fd, &status) != 0)
        return complain(error, "Cannot open %s: %s.", directory, strerror(errno));
    if (status.st_uid != geteuid() || (status.st_mode & 077))
        return complain(error, "%s must belong to this user and have mode 0700.", directory);
    return flock(fd, LOCK_EX) == 0 || complain(error, "Cannot lock %s: %s.", directory, strerror(errno));
}

/* Removes the file if its server is gone. */
static bool check_alive(const char *path) {
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) return false;
    bool alive = flock(fd, LOCK_SH | LOCK_NB) != 0;
    if (!alive) unlink(path);
    close(fd);
    return alive;
}

static struct running_server *sweep(struct arena *a, const char *directory) {
    struct running_server *servers = NULL;
    struct error ignored;
    for (const char **name = directory_list(a, directory, &ignored); name && *name; name++) {
        const char *path = path_join(a, directory, *name);
        struct slice text;
        if (!slice_starts_with(slice_of(*name), S(FILE_PREFIX)) || !check_alive(path)) continue;
        struct running_server *server = file_read(a, path, MIB, &text, &ignored) ? decode(a, text) : NULL;
        if (!server) continue;
        server->next = servers;
        servers = server;
    }
    return servers;
}

static void remove_file(void *path) { unlink(path); }

static bool add_file(struct arena *a, const char *directory, struct slice contents, struct error *error) {
    const char *path = arena_printf(a, "%s/" FILE_PREFIX "%s", directory, uuid_random(a).ptr).ptr;
    int fd = file_open(a, path, O_WRONLY | O_CREAT | O_EXCL);
    if (fd >= 0) arena_defer(a, remove_file, (void *)path);
    return (fd >= 0 && flock(fd, LOCK_EX) == 0 && file_write(fd, contents)) ||
           complain(error, "Cannot write in %s: %s.", directory, strerror(errno));
}

bool running_publish(struct arena *a, const char *directory, const struct running_server *server,
                     struct error *error) {
    directory = running_directory(a, directory);
    if (mkdir(directory, 0700) != 0 && errno != EEXIST)
        return complain(error, "Cannot create %s: %s.", directory, strerror(errno));
    struct arena held = {0};
    bool ok = lock_directory(&held, directory, error);
    if (ok) sweep(&held, directory);
    ok = ok && add_file(a, directory, encode(&held, server), error);
    arena_free(&held);
    return ok;
}

struct running_server *running_list(struct arena *a, const char *directory) {
    directory = running_directory(a, directory);
    struct arena held = {0};
    struct error ignored;
    struct running_server *servers = lock_directory(&held, directory, &ignored) ? sweep(a, directory) : NULL;
    arena_free(&held);
    return servers;
}

void running_set_cluster(struct arena *a, struct running_server *server, const char *name,
                         struct nats_options nats) {
    const char **files[] = {&nats.login.credentials_file, &nats.ca_file, &nats.certificate_file,
                            &nats.key_file};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (*files[i]) *files[i] = path_absolute(a, *files[i]);
    server->cluster_name = name;
    server->nats = nats;
}
