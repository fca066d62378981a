/* Supervised commands. Each runs under a keeper, a small process of our own that ends the command's whole
 * tree when the command exits, passes a limit or is stopped, and when the server dies by any cause.
 * All of this is for one loop's thread. */
#pragma once

#include "base/error.h"
#include "base/loop.h"
#include "workers/confinement.h"

enum { PROCESS_CHANNEL_FD = 3, PROCESS_LINE_MAX = 64 * KIB, PROCESS_THREADS_MAX = 1024 };

struct process_end {
    int status, signal; /* one of them, or neither after a clean exit */
    bool out_of_memory;
    const char *start_failure; /* why the command never ran, or NULL */
    const char *excess;        /* which other limit it was ended for, or NULL */
};

struct process_options {
    /* Borrowed during process_start only. Lists end with NULL. */
    const char *const *command;     /* its first word is looked up on the PATH of `environment` */
    const char *const *environment; /* NAME=value; all that the command gets */
    const char *directory;
    const struct confinement *confinement; /* NULL for none */
    uint64_t memory_bytes;                 /* of the whole tree; 0 for no limit on it or on threads */
    uint64_t tmp_bytes; /* with a limit on memory: of any file, and of all in the confinement's `tmp` */
    int channel;        /* unless 0, the command gets a copy as PROCESS_CHANNEL_FD */

    /* Each line of standard output and error, with its newline if it had one; perhaps not UTF-8. Longer lines
     * come in pieces. A command that floods is slowed down to what a log can take. */
    void (*on_line)(void *context, struct slice line);
    /* Once, after the last line, when nothing of the tree is left. The process is freed when it returns. */
    void (*on_end)(void *context, const struct process_end *end);
    void *context;
};

struct process;

/* NULL if not even the keeper could start. Calls nothing back from inside. */
struct process *process_start(struct loop *loop, const struct process_options *options, struct error *error);
/* SIGTERM to the command's process group, and SIGKILL to the tree after the grace, or at once if that is 0.
 */
void process_stop(struct process *p, uint64_t grace_ms);
/* A frozen tree, and its keeper, use no CPU. */
void process_freeze(struct process *p, bool frozen);
/* Delivers now all that the command has written so far. */
void process_flush_output(struct process *p);
/* The most memory that the tree was seen to use. `look` costs a read of /proc, and misses no short peak. */
uint64_t process_peak_bytes(struct process *p, bool look);
/* Whether a process of the tree has the socket with this inode open. */
bool process_holds_socket(struct process *p, ino_t socket);

/* The server's environment without its SLUICE_* and AWS_* variables, with room for `extra` more before the
 * NULL. */
const char **process_inherited_environment(struct arena *a, size_t extra, size_t *count);
