#include "cli/data_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "base/log.h"
#include "cli/files.h"

#define MANIFEST "sluice.json"
#define MASTER_KEY "master.key"
#define LOCK "sluice.lock"
#define JOURNAL "journal"

struct opening {
    struct arena *arena;
    const struct data_directory_options *options;
    struct data_directory *directory;
    const char *manifest_path, *master_key_path;
    struct master_key master;
    struct error *error;
};

const char *data_directory_default(struct arena *a, struct error *error) {
    /* The XDG specification has a relative path ignored. */
    const char *state = getenv("XDG_STATE_HOME");
    if (state && state[0] == '/') return path_join(a, state, "sluice");
    char home[PATH_MAX];
    size_t size = sizeof home;
    if (uv_os_homedir(home, &size) == 0 && home[0] == '/') return path_join(a, home, ".local/state/sluice");
    error_set(error, &ERROR_INTERNAL, "There is no home directory to keep data in. Give one with --data.");
    return NULL;
}

/* What an interrupted first start, or a new file system, leaves behind. */
static bool may_precede_manifest(const char *name) {
    static const char *const names[] = {
        LOCK,        JOURNAL, MASTER_KEY, (MASTER_KEY FILE_DRAFT_SUFFIX), (MANIFEST FILE_DRAFT_SUFFIX),
        "lost+found"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0) return true;
    return false;
}

static bool check_unused(struct opening *o) {
    const char *path = o->directory->path, *journal = o->directory->journal_path;
    const char **names = directory_list(o->arena, path, o->error);
    if (!names) return false;
    for (; *names; names++)
        if (!may_precede_manifest(*names))
            return complain(o->error,
                            "%s is not a Sluice data directory: it has no " MANIFEST ", and holds other "
                            "files, such as '%s'. Give --data a new or empty directory.",
                            path, *names);
    if (path_is_missing(journal)) return true;
    names = directory_list(o->arena, journal, o->error);
    return names && (!*names || complain(o->error,
                                         "%s is missing, but %s holds data that only its key can read. "
                                         "Restore it from a backup.",
                                         o->manifest_path, journal));
}

static bool lock(struct opening *o) {
    const char *path = path_join(o->arena, o->directory->path, LOCK);
    int fd = file_open(o->arena, path, O_RDWR | O_CREAT);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) return complain(o->error, "Cannot lock %s: %s.", path, strerror(errno));
    return complain(o->error,
                    "%s is in use by another Sluice server. Stop that one, or give this one its own --data.",
                    o->directory->path);
}

/* A volume's root may belong to someone else. All inside it is private anyway, so that is no reason to stop.
 */
static void make_private(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_mode & 077) && chmod(path, 0700) != 0)
        log_warning("Cannot make %s private: %s.", path, strerror(errno));
}

static bool set_up(struct opening *o) {
    struct data_directory *d = o->directory;
    d->manifest = manifest_generate(o->arena, o->options->account, o->options->region);
    return (o->master.source || master_key_generate(o->master_key_path, &o->master, o->error)) &&
           directory_make(d->journal_path, o->error) &&
           file_replace(o->manifest_path, manifest_encode(o->arena, &d->manifest, &o->master), o->error);
}

static bool check_unchanged(struct opening *o, const char *what, const char *kept, const char *given) {
    if (!given || strcmp(kept, given) == 0) return true;
    return complain(o->error,
                    "%s was created with the %s %s, which cannot change to %s. Leave out --%s, or use "
                    "another --data.",
                    o->directory->path, what, kept, given, what);
}

static bool load(struct opening *o) {
    struct data_directory *d = o->directory;
    struct slice text;
    return file_read(o->arena, o->manifest_path, (size_t)64 * KIB, &text, o->error) &&
           manifest_decode(o->arena, o->manifest_path, text, &o->master, &d->manifest, o->error) &&
           check_unchanged(o, "account", d->manifest.account, o->options->account) &&
           check_unchanged(o, "region", d->manifest.region, o->options->region) &&
           (!path_is_missing(d->journal_path) ||
            complain(o->error, "%s is missing, and the queues with it. Restore it from a backup.",
                     d->journal_path));
}

static bool open_directory(struct opening *o) {
    enum data_access access = o->options->access;
    const char *path = o->directory->path;
    if (access != DATA_CREATE && path_is_missing(o->manifest_path))
        return complain(o->error, "%s is not a Sluice data directory: it has no " MANIFEST ".", path);
    if (access != DATA_READ) {
        /* Checked before the lock's file is made. A server that starts alongside may add the manifest
         * meanwhile. */
        if (path_is_missing(o->manifest_path) && !check_unused(o) && path_is_missing(o->manifest_path))
            return false;
        if (!lock(o)) return false;
        make_private(path);
    }
    if (!o->master.source && !path_is_missing(o->master_key_path) &&
        !master_key_read(o->master_key_path, &o->master, o->error))
        return false;
    return access == DATA_CREATE && path_is_missing(o->manifest_path) ? set_up(o) : load(o);
}

struct data_directory *data_directory_open(struct arena *a, const struct data_directory_options *options,
                                           struct error *error) {
    struct data_directory *d = ARENA_NEW(a, struct data_directory);
    struct opening o = {.arena = a, .options = options, .directory = d, .error = error};
    if (!master_key_given(options->key_file, &o.master, error)) return NULL;
    if (options->access == DATA_CREATE && !directory_make(path_absolute(a, options->path), error))
        return NULL;
    d->path = path_absolute(a, options->path);
    d->journal_path = path_join(a, d->path, JOURNAL);
    o.manifest_path = path_join(a, d->path, MANIFEST);
    o.master_key_path = path_join(a, d->path, MASTER_KEY);
    bool ok = open_directory(&o);
    explicit_bzero(&o.master, sizeof o.master);
    return ok ? d : NULL;
}
