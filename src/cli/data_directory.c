#include "cli/data_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "base/log.h"
#include "cli/files.h"
#include "journal/files.h"

#define LOCK "sluice.lock"
#define NEXT_KEY MASTER_KEY ".next"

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

static bool check_journal_unused(struct opening *o) {
    const char *journal = o->directory->journal_path;
    if (path_is_missing(journal)) return true;
    const char **names = directory_list(o->arena, journal, o->error);
    if (names && *names && strcmp(*names, NOT_BEGUN_MARK) == 0) names++;
    return names && (!*names || complain(o->error,
                                         "%s is missing, but %s holds data that only its key can read. "
                                         "Restore it from a backup.",
                                         o->manifest_path, journal));
}

/* The journal comes first: a directory that has been served holds other files too, such as its history. */
static bool check_unused(struct opening *o) {
    const char *path = o->directory->path;
    const char **names = directory_list(o->arena, path, o->error);
    if (!names || !check_journal_unused(o)) return false;
    for (; *names; names++)
        if (!may_precede_manifest(*names))
            return complain(o->error,
                            "%s is not a Sluice data directory: it has no " MANIFEST ", and holds other "
                            "files, such as '%s'. Give --data a new or empty directory.",
                            path, *names);
    return true;
}

static bool lock(struct opening *o) {
    bool inspecting = o->options->access == DATA_INSPECT;
    const char *path = path_join(o->arena, o->directory->path, LOCK);
    int fd = file_open(o->arena, path, inspecting ? O_RDONLY : O_RDWR | O_CREAT);
    if (fd < 0 && inspecting && errno == ENOENT) return true;
    if (fd >= 0 && flock(fd, (inspecting ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) return complain(o->error, "Cannot lock %s: %s.", path, strerror(errno));
    if (inspecting)
        return complain(o->error, "%s is in use by a Sluice server. Stop it, or check a backup of it.",
                        o->directory->path);
    return complain(o->error,
                    "%s is in use by another Sluice server. Stop that one, or give this one its own --data.",
                    o->directory->path);
}

/* Changes of key take turns. The files that one writes must be the server's to read. */
static bool lock_for_rekeying(struct opening *o) {
    const char *path = o->directory->path;
    struct stat status;
    if (stat(o->manifest_path, &status) == 0 && status.st_uid != geteuid())
        return complain(o->error, "%s belongs to user %u. Run this as that user.", path, status.st_uid);
    int fd = file_open(o->arena, path, O_RDONLY | O_DIRECTORY);
    return (fd >= 0 && flock(fd, LOCK_EX) == 0) ||
           complain(o->error, "Cannot lock %s: %s.", path, strerror(errno));
}

/* A volume's root may belong to someone else. All inside it is private anyway, so that is no reason to stop.
 */
static void make_private(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_mode & 077) && chmod(path, 0700) != 0)
        log_warning("Cannot make %s private: %s.", path, strerror(errno));
}

static bool make_journal(struct arena *a, const char *path, struct error *error) {
    return directory_make(path, error) && file_create(path_join(a, path, NOT_BEGUN_MARK), error);
}

static bool set_up(struct opening *o) {
    struct data_directory *d = o->directory;
    d->manifest = o->options->manifest ? *o->options->manifest
                                       : manifest_generate(o->arena, o->options->account, o->options->region);
    return (o->master.source || master_key_generate(o->master_key_path, &o->master, o->error)) &&
           make_journal(o->arena, d->journal_path, o->error) &&
           file_replace(o->manifest_path, manifest_encode(o->arena, &d->manifest, &o->master), o->error);
}

static bool check_unchanged(struct opening *o, const char *what, const char *kept, const char *given) {
    if (!given || strcmp(kept, given) == 0) return true;
    return complain(o->error,
                    "%s was created with the %s %s, which cannot change to %s. Leave out --%s, or use "
                    "another --data.",
                    o->directory->path, what, kept, given, what);
}

static bool decode_with(struct opening *o, struct slice text, const struct master_key *key) {
    struct error ignored;
    if (!key || !manifest_decode(o->arena, o->manifest_path, text, key, &o->directory->manifest, &ignored))
        return false;
    o->master = *key;
    return true;
}

/* A change of key may have been cut short between its two renames. */
static bool decode_with_next_key(struct opening *o, struct slice text) {
    const char *path = path_join(o->arena, o->directory->path, NEXT_KEY);
    struct master_key next;
    struct error ignored;
    return o->directory->key_is_inside && master_key_read(path, &next, &ignored) &&
           decode_with(o, text, &next) &&
           (o->options->access != DATA_REKEY || file_rename(path, o->master_key_path, o->error));
}

static bool check_journal_exists(struct opening *o) {
    const char *path = o->directory->journal_path;
    if (path_is_missing(path))
        return complain(o->error, "%s is missing, and the queues with it. Restore it from a backup.", path);
    const char **names = directory_list(o->arena, path, o->error);
    if (!names) return false;
    enum file_kind kind;
    uint64_t number;
    for (; *names; names++)
        if (strcmp(*names, NOT_BEGUN_MARK) == 0 || file_name_parse(*names, &kind, &number)) return true;
    return complain(o->error,
                    "%s: every segment is missing, and the queues with them. Restore from a backup.", path);
}

static bool load(struct opening *o) {
    struct data_directory *d = o->directory;
    struct slice text;
    return file_read(o->arena, o->manifest_path, MANIFEST_BYTES_MAX, &text, o->error) &&
           (manifest_decode(o->arena, o->manifest_path, text, &o->master, &d->manifest, o->error) ||
            decode_with_next_key(o, text) || decode_with(o, text, o->options->other_key)) &&
           check_unchanged(o, "account", d->manifest.account, o->options->account) &&
           check_unchanged(o, "region", d->manifest.region, o->options->region) && check_journal_exists(o);
}

static bool open_directory(struct opening *o) {
    enum data_access access = o->options->access;
    const char *path = o->directory->path;
    if (access != DATA_CREATE && path_is_missing(o->manifest_path))
        return complain(o->error, "%s is not a Sluice data directory: it has no " MANIFEST ".", path);
    if (access == DATA_CREATE) {
        /* Checked before the lock's file is made. A server that starts alongside may add the manifest
         * meanwhile. */
        if (path_is_missing(o->manifest_path) && !check_unused(o) && path_is_missing(o->manifest_path))
            return false;
        if (!lock(o)) return false;
        make_private(path);
    }
    if ((access == DATA_INSPECT && !lock(o)) || (access == DATA_REKEY && !lock_for_rekeying(o))) return false;
    o->directory->key_is_inside = !o->master.source;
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
    if (options->access != DATA_CREATE) d->master = o.master;
    explicit_bzero(&o.master, sizeof o.master);
    return ok ? d : NULL;
}

bool data_directory_change_key(struct arena *a, const struct data_directory *d, const struct master_key *key,
                               struct error *error) {
    const char *inside = path_join(a, d->path, MASTER_KEY), *next = path_join(a, d->path, NEXT_KEY);
    struct master_key generated;
    if (!key && !master_key_generate(next, &generated, error)) return false;
    struct slice manifest = manifest_encode(a, &d->manifest, key ? key : &generated);
    if (!file_replace(path_join(a, d->path, MANIFEST), manifest, error)) return false;
    if (!key) return file_rename(next, inside, error);
    /* The old key is of no more use, unless the new one was put in its place. */
    struct master_key kept;
    struct error ignored;
    if (master_key_read(inside, &kept, &ignored) && memcmp(kept.bytes, key->bytes, KEY_LEN) != 0)
        unlink(inside);
    return true;
}

const char *data_directory_journal_path(struct arena *a, const char *path, unsigned shard) {
    return path_join(a, path, shard ? arena_printf(a, JOURNAL "-%u", shard).ptr : JOURNAL);
}

bool data_directory_add_journal(struct arena *a, const char *path, unsigned shard, struct error *error) {
    const char *journal = data_directory_journal_path(a, path, shard);
    return !path_is_missing(journal) || make_journal(a, journal, error);
}

unsigned data_directory_shards(struct arena *a, const char *path) {
    unsigned count = 0;
    while (!path_is_missing(data_directory_journal_path(a, path, count))) count++;
    return count;
}

bool data_directory_exists(struct arena *a, const char *path) {
    return !path_is_missing(path_join(a, path, MANIFEST));
}

bool data_directory_master_key(struct arena *a, const struct data_directory_options *options,
                               struct master_key *key, struct error *error) {
    const char *own = path_join(a, options->path, MASTER_KEY);
    return master_key_given(options->key_file, key, error) &&
           (key->source || path_is_missing(own) || master_key_read(own, key, error));
}
