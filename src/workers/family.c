#include "workers/family.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { PROC_TEXT_MAX = 4096 };

struct seen {
    pid_t pid, parent;
    ino_t inode; /* differs when an id is used again */
    bool ours;
};

#define EACH_SEEN(s, buffer) \
    for (struct seen *s = (struct seen *)(buffer).ptr; s && (char *)s < (buffer).ptr + (buffer).len; s++)

/* Empty if the process is gone. */
static void read_proc(pid_t pid, const char *name, char text[PROC_TEXT_MAX]) {
    snprintf(text, PROC_TEXT_MAX, "/proc/%d/%s", pid, name);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t len = fd < 0 ? 0 : read(fd, text, PROC_TEXT_MAX - 1);
    text[MAX(len, 0)] = '\0';
    if (fd >= 0) close(fd);
}

static int64_t number_after(const char *text, const char *label) {
    const char *at = strstr(text, label);
    return at ? strtoll(at + strlen(label), NULL, 10) : 0;
}

static int by_pid(const void *a, const void *b) {
    return COMPARE(((const struct seen *)a)->pid, ((const struct seen *)b)->pid);
}

/* /proc lists processes in order of id. */
static const struct seen *find(const struct buffer *list, pid_t pid) {
    if (!list->len) return NULL;
    return bsearch(&(struct seen){pid}, list->ptr, list->len / sizeof(struct seen), sizeof(struct seen),
                   by_pid);
}

static pid_t parent_of(pid_t pid) {
    char text[PROC_TEXT_MAX];
    read_proc(pid, "stat", text);
    const char *name_end = strrchr(text, ')'); /* followed by " S PARENT" */
    return name_end ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

void family_survey(struct family *family) {
    DIR *proc = opendir("/proc");
    if (!proc) return;
    struct buffer now = {0};
    for (const struct dirent *entry; (entry = readdir(proc));) {
        struct seen one = {(pid_t)strtol(entry->d_name, NULL, 10), .inode = entry->d_ino};
        if (one.pid <= 0) continue;
        const struct seen *known = find(&family->seen, one.pid);
        if (known && known->inode == one.inode && (known->ours || find(&family->seen, known->parent)))
            one = *known;
        else
            one.parent = parent_of(one.pid);
        buffer_add(&now, slice_at(&one, sizeof one));
    }
    closedir(proc);
    buffer_free(&family->seen);
    family->seen = now;

    for (bool grew = true; grew;) {
        grew = false;
        EACH_SEEN(s, now) {
            const struct seen *parent = s->ours ? NULL : find(&now, s->parent);
            if (parent && (parent->ours || parent->pid == family->root)) grew = s->ours = true;
        }
    }
}

void family_signal(const struct family *family, int signal) {
    EACH_SEEN(s, family->seen) {
        if (s->ours) kill(s->pid, signal);
    }
}

static bool holds_socket(pid_t pid, ino_t socket) {
    char path[32], wanted[32], target[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    snprintf(wanted, sizeof wanted, "socket:[%lu]", (unsigned long)socket);
    DIR *descriptors = opendir(path);
    if (!descriptors) return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(descriptors));) {
        ssize_t len = readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target);
        found = len > 0 && slice_is(slice_at(target, (size_t)len), wanted);
    }
    closedir(descriptors);
    return found;
}

bool family_holds_socket(const struct family *family, ino_t socket) {
    EACH_SEEN(s, family->seen) {
        if (s->ours && holds_socket(s->pid, socket)) return true;
    }
    return false;
}

/* `another` may be NULL. */
static uint64_t sum_of(const struct family *family, const char *file, const char *label,
                       const char *another) {
    int64_t sum = 0;
    EACH_SEEN(s, family->seen) {
        char text[PROC_TEXT_MAX];
        if (!s->ours) continue;
        read_proc(s->pid, file, text);
        sum += number_after(text, label) + (another ? number_after(text, another) : 0);
    }
    return (uint64_t)sum;
}

uint64_t family_threads(const struct family *family) { return sum_of(family, "status", "\nThreads:", NULL); }

uint64_t family_memory(const struct family *family, uint64_t limit) {
    uint64_t bytes = sum_of(family, "status", "\nRssAnon:", "\nRssShmem:") * KIB;
    return bytes > limit ? sum_of(family, "smaps_rollup", "\nPss_Anon:", "\nPss_Shmem:") * KIB : bytes;
}

uint64_t peak_memory_of(pid_t pid) {
    char text[PROC_TEXT_MAX];
    read_proc(pid, "status", text);
    int64_t kib = number_after(text, "\nVmHWM:") - number_after(text, "\nRssFile:");
    return (uint64_t)MAX(kib, 0) * KIB;
}
