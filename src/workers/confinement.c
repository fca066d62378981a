#include "workers/confinement.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer than Debian 12's headers. */
enum { ACCESS_TRUNCATE = 1 << 14, SCOPE_ABSTRACT_SOCKETS = 1 << 0, SCOPE_SIGNALS = 1 << 1 };

struct ruleset_attributes {
    uint64_t files, network, scopes;
};

enum {
    ACCESS_READ = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    ACCESS_ALL = (ACCESS_TRUNCATE << 1) - 1,
    ACCESS_OF_FILES = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |
                      LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE,
    /* Before this version (Linux 6.2) any file could be truncated, the journal's included. */
    LANDLOCK_VERSION_MIN = 3,
    LANDLOCK_VERSION_WITH_SCOPES = 6,
    SOCKET_TYPE_MASK = 0xf, /* the rest are flags */
};

#define EACH_PATH(path, list) for (const char *const *path = (list); path && *path; path++)

struct rules {
    int fd;
    struct arena arena;
    const char **secrets; /* with links resolved */
};

static long landlock_version(void) {
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

bool confinement_available(void) { return landlock_version() >= LANDLOCK_VERSION_MIN; }

static bool lies_below(const char *path, const char *directory) {
    size_t len = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    return strncmp(path, directory, len) == 0 && path[len] == '/';
}

static const char *resolved(struct arena *a, const char *path) {
    char real[PATH_MAX];
    return realpath(path, real) ? arena_copy(a, slice_of(real)).ptr : NULL;
}

static bool holds_secret(const struct rules *rules, const char *directory) {
    EACH_PATH(secret, rules->secrets) {
        if (lies_below(*secret, directory)) return true;
    }
    return false;
}

/* A rule that cannot be added grants nothing, which is safe. */
static void add_rule(const struct rules *rules, const char *path, uint64_t access) {
    struct stat status;
    struct landlock_path_beneath_attr rule = {access, open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    if (rule.parent_fd < 0) return;
    if (fstat(rule.parent_fd, &status) == 0 && !S_ISDIR(status.st_mode))
        rule.allowed_access &= ACCESS_OF_FILES;
    syscall(SYS_landlock_add_rule, rules->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    close(rule.parent_fd);
}

static void grant_around_secrets(struct rules *rules, const char *path, uint64_t access) {
    EACH_PATH(secret, rules->secrets) {
        if (strcmp(*secret, path) == 0) return;
    }
    if (!holds_secret(rules, path)) {
        add_rule(rules, path, access);
        return;
    }
    /* Interpreters list the directory that they run in. This shows the names of secret files, no more. */
    if (access == ACCESS_ALL) add_rule(rules, path, LANDLOCK_ACCESS_FS_READ_DIR);
    DIR *directory = opendir(path);
    if (!directory) return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            grant_around_secrets(
                rules, arena_printf(&rules->arena, "%s/%s", path[1] ? path : "", entry->d_name).ptr, access);
    closedir(directory);
}

static void grant(struct rules *rules, const char *path, uint64_t access) {
    const char *real = resolved(&rules->arena, path);
    if (real) grant_around_secrets(rules, real, access);
}

static void add_rules(struct rules *rules, const struct confinement *c, bool tmp_mounted) {
    size_t count = 0;
    EACH_PATH(secret, c->secrets) count++;
    rules->secrets = ARENA_ARRAY(&rules->arena, const char *, count + 1);
    count = 0;
    EACH_PATH(secret, c->secrets) {
        rules->secrets[count] = resolved(&rules->arena, *secret);
        if (rules->secrets[count]) count++;
    }

    EACH_PATH(path, c->readable) grant(rules, *path, ACCESS_READ);
    EACH_PATH(path, c->writable) grant(rules, *path, ACCESS_ALL);
    if (!c->tmp) return;
    if (tmp_mounted) {
        add_rule(rules, "/tmp", ACCESS_ALL);
        return;
    }
    grant(rules, c->tmp, ACCESS_ALL);
    const char *shared = resolved(&rules->arena, "/tmp");
    if (shared && !holds_secret(rules, shared)) grant(rules, shared, ACCESS_ALL);
}

/* Under no_new_privs not even root gets them back by exec. */
static bool drop_capabilities(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {0};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_capset, &header, none) == 0;
}

/* Landlock does not cover dialling a socket by its path, and Docker's or systemd's would run anything,
 * unconfined. Nor does it cover another process's limits, and a low one has the kernel kill that process. */
static bool filter_system_calls(void) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    struct scmp_arg_cmp is_local = SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX, AF_UNIX);
    /* A pair of datagram sockets can still send to any path. The kernel takes SOCK_RAW for the same. */
    struct scmp_arg_cmp is_datagram =
        SCMP_A1(SCMP_CMP_MASKED_EQ, SOCKET_TYPE_MASK & ~(SOCK_DGRAM ^ SOCK_RAW), SOCK_DGRAM);
    struct scmp_arg_cmp sets_anothers[] = {SCMP_A0(SCMP_CMP_NE, 0), SCMP_A2(SCMP_CMP_NE, 0)};
    bool loaded =
        filter && seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1) == 0 &&
        seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EACCES), SCMP_SYS(socket), 1, &is_local) == 0 &&
        seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EACCES), SCMP_SYS(socketpair), 1, &is_datagram) == 0 &&
        seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(prlimit64), 2, sets_anothers) == 0 &&
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(io_uring_setup), 0) == 0 &&
        seccomp_load(filter) == 0;
    seccomp_release(filter);
    return loaded;
}

bool confinement_enter(const struct confinement *c, bool tmp_mounted, struct error *error) {
    struct ruleset_attributes handled = {.files = ACCESS_ALL};
    if (landlock_version() >= LANDLOCK_VERSION_WITH_SCOPES)
        handled.scopes = SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS;
    struct rules rules = {(int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)};
    if (rules.fd >= 0) add_rules(&rules, c, tmp_mounted);
    arena_free(&rules.arena);
    return (rules.fd >= 0 && drop_capabilities() && (!c->filters_calls || filter_system_calls()) &&
            syscall(SYS_landlock_restrict_self, rules.fd, 0) == 0) ||
           refuse(error, &ERROR_INTERNAL, "Cannot confine the process: %s.", strerror(errno));
}

/* Mounts of its own. */

static bool write_setting(const char *path, struct slice text) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) return false;
    bool written = write(fd, text.ptr, text.len) == (ssize_t)text.len;
    close(fd);
    return written;
}

static bool enter_own_mounts(struct arena *a) {
    struct slice user = arena_printf(a, "%u %u 1", geteuid(), geteuid()),
                 group = arena_printf(a, "%u %u 1", getegid(), getegid());
    bool entered =
        unshare(CLONE_NEWNS) == 0 ||
        (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_setting("/proc/self/uid_map", user) &&
         write_setting("/proc/self/setgroups", S("deny")) && write_setting("/proc/self/gid_map", group));
    return entered && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0;
}

static bool attach_read_only(struct arena *a, int tree, const char *path) {
    char *partial = (char *)arena_printf(a, "%s/", path).ptr;
    for (char *slash = partial; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(partial, 0700);
        *slash = '/';
    }
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    return mount_setattr(tree, "", AT_EMPTY_PATH, &read_only, sizeof read_only) == 0 &&
           move_mount(tree, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

/* The readable directories that the new /tmp covers are put back on top of it. */
static bool mount_tmp(struct arena *a, const struct confinement *c) {
    size_t count = 0;
    EACH_PATH(path, c->readable) count++;
    int *covered = ARENA_ARRAY(a, int, count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct stat status;
        const char *path = c->readable[i];
        if (!lies_below(path, "/tmp") || stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) continue;
        EACH_PATH(secret, c->secrets) ok = ok && !lies_below(*secret, path);
        covered[i] = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    }
    ok = ok && mount(c->tmp, "/tmp", NULL, MS_BIND, NULL) == 0;
    for (size_t i = 0; ok && i < count; i++)
        ok = !covered[i] || attach_read_only(a, covered[i], c->readable[i]);
    return ok;
}

bool confinement_mount(const struct confinement *c) {
    struct arena a = {0};
    bool ok = enter_own_mounts(&a) && (!c->tmp || mount_tmp(&a, c)) &&
              (!c->own_shm || mount("shm", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, NULL) == 0);
    arena_free(&a);
    return ok;
}
