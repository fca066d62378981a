#include "workers/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workers/confinement.h"
#include "workers/family.h"
#include "workers/process.h"
#include "workers/scratch.h"

enum { LOOK_MS = 50, LOOKS_PER_SURVEY = 4, PAUSE_PER_WALK = 20, EXIT_NOT_RUN = 127 };

struct orders {
    const char **command, **environment, *directory;
    uint64_t memory_bytes, tmp_bytes;
    bool confined;
    struct confinement confinement;
};

struct keeper {
    pid_t command;
    bool command_ended, frozen;
    int wait_status;
    struct family family;
    uint64_t looks, peak_bytes, next_walk_ns;
};

static void report(struct keeper_report what) { send(KEEPER_CONTROL_FD, &what, sizeof what, MSG_NOSIGNAL); }

static const char **orders_of(struct arena *a, struct slice all, char kind) {
    struct buffer found = {0};
    for (struct slice order; slice_next(&all, '\0', &order);) {
        const char *text = order.ptr + 1;
        if (order.len && order.ptr[0] == kind) buffer_add(&found, slice_at(&text, sizeof text));
    }
    buffer_add(&found, slice_at(&(const char *){NULL}, sizeof(char *)));
    return (const char **)arena_take_buffer(a, &found).ptr;
}

static bool read_orders(struct arena *a, struct orders *orders) {
    struct stat status;
    if (fstat(KEEPER_ORDERS_FD, &status) != 0) return false;
    struct slice all = {mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, KEEPER_ORDERS_FD, 0),
                        status.st_size};
    if (all.ptr == MAP_FAILED) return false;
    const char *memory = *orders_of(a, all, ORDER_MEMORY), *tmp = *orders_of(a, all, ORDER_TMP_BYTES);
    *orders = (struct orders){orders_of(a, all, ORDER_WORD),
                              orders_of(a, all, ORDER_VARIABLE),
                              *orders_of(a, all, ORDER_DIRECTORY),
                              memory ? strtoull(memory, NULL, 10) : 0,
                              tmp ? strtoull(tmp, NULL, 10) : 0,
                              *orders_of(a, all, ORDER_CONFINE) != NULL,
                              {orders_of(a, all, ORDER_READABLE), orders_of(a, all, ORDER_WRITABLE),
                               orders_of(a, all, ORDER_SECRET), *orders_of(a, all, ORDER_TMP),
                               *orders_of(a, all, ORDER_FILTER_CALLS) != NULL,
                               *orders_of(a, all, ORDER_OWN_SHM) != NULL}};
    return orders->command[0] != NULL;
}

/* In the command's process. */

__attribute__((noreturn)) static void fail_to_start(const char *what, const char *path) {
    struct keeper_report failure = {REPORT_START_FAILURE};
    if (path)
        snprintf(failure.text, sizeof failure.text, "%s %.300s: %s.", what, path, strerror(errno));
    else
        snprintf(failure.text, sizeof failure.text, "%.400s", what);
    report(failure);
    _exit(EXIT_NOT_RUN);
}

/* When the machine runs out of memory, the kernel should pick the command before the server. */
static void volunteer_for_the_oom_killer(void) {
    FILE *setting = fopen("/proc/self/oom_score_adj", "we");
    if (!setting) return;
    fputs("1000", setting);
    fclose(setting);
}

__attribute__((noreturn)) static void become_command(const struct orders *orders, bool tmp_mounted) {
    struct error error;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    if (orders->tmp_bytes) {
        signal(SIGXFSZ, SIG_IGN); /* so that the write fails, as on a full disk */
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){orders->tmp_bytes, orders->tmp_bytes});
    }
    volunteer_for_the_oom_killer();
    if (orders->directory && chdir(orders->directory) != 0) fail_to_start("Cannot enter", orders->directory);
    if (orders->confined && !confinement_enter(&orders->confinement, tmp_mounted, &error))
        fail_to_start(error.message, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    environ = (char **)orders->environment;
    if (orders->confinement.tmp) setenv("TMPDIR", tmp_mounted ? "/tmp" : orders->confinement.tmp, 0);
    execvp(orders->command[0], (char *const *)orders->command);
    fail_to_start("Cannot run", orders->command[0]);
}

/* In the keeper. */

/* A failed attempt to mount may leave a process half-way into a namespace, so another takes its place. */
static pid_t start_command(const struct orders *orders, bool with_mounts) {
    int failed[2];
    char byte;
    pid_t pid = pipe2(failed, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0) fail_to_start("Cannot fork for", orders->command[0]);
    if (pid == 0) {
        if (with_mounts && !confinement_mount(&orders->confinement)) _exit(write(failed[1], "", 1) == 1);
        become_command(orders, with_mounts);
    }
    close(failed[1]);
    bool again = read(failed[0], &byte, 1) == 1;
    close(failed[0]);
    if (!again) return pid;
    waitpid(pid, NULL, 0);
    return start_command(orders, false);
}

/* False once there is no child left. */
static bool reap(struct keeper *k) {
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid != k->command || k->command_ended) continue;
        k->command_ended = true;
        k->wait_status = status;
    }
    return pid == 0;
}

static bool within_memory(struct keeper *k, uint64_t limit) {
    uint64_t bytes = family_memory(&k->family, limit);
    if (bytes > k->peak_bytes + MIB) {
        k->peak_bytes = bytes;
        report((struct keeper_report){REPORT_PEAK, (int64_t)bytes});
    }
    if (bytes > limit) report((struct keeper_report){REPORT_OUT_OF_MEMORY});
    return bytes <= limit;
}

static bool within(uint64_t amount, uint64_t limit, const char *what) {
    if (amount <= limit) return true;
    struct keeper_report excess = {REPORT_EXCESS};
    snprintf(excess.text, sizeof excess.text, "more than %llu %s", (unsigned long long)limit, what);
    report(excess);
    return false;
}

/* The more files there are, the less often they are counted. */
static bool within_tmp(struct keeper *k, const struct orders *orders) {
    uint64_t began_ns = uv_hrtime();
    if (!orders->tmp_bytes || !orders->confinement.tmp || began_ns < k->next_walk_ns) return true;
    uint64_t bytes = tree_bytes(orders->confinement.tmp);
    k->next_walk_ns = began_ns + (uv_hrtime() - began_ns) * PAUSE_PER_WALK;
    return within(bytes / MIB, orders->tmp_bytes / MIB, "MB of temporary files");
}

static bool within_limits(struct keeper *k, const struct orders *orders) {
    if (k->looks++ % LOOKS_PER_SURVEY == 0) {
        family_survey(&k->family);
        if (!within(family_threads(&k->family), PROCESS_THREADS_MAX, "processes and threads") ||
            !within_tmp(k, orders))
            return false;
    }
    return within_memory(k, orders->memory_bytes);
}

/* False for "kill". */
static bool obey(struct keeper *k) {
    char signal;
    if (read(KEEPER_CONTROL_FD, &signal, 1) != 1) return false;
    if (signal == KEEPER_TERMINATE) kill(-k->command, SIGTERM);
    if (k->frozen == (signal == KEEPER_FREEZE)) return true;
    k->frozen = !k->frozen;
    kill(-k->command, k->frozen ? SIGSTOP : SIGCONT);
    family_survey(&k->family);
    family_signal(&k->family, k->frozen ? SIGSTOP : SIGCONT);
    return true;
}

static void take_signal(int signals) {
    struct signalfd_siginfo ignored;
    while (read(signals, &ignored, sizeof ignored) > 0) continue;
}

static void watch(struct keeper *k, int signals, const struct orders *orders) {
    while (reap(k) && !k->command_ended) {
        struct pollfd sources[] = {{KEEPER_CONTROL_FD, POLLIN}, {signals, POLLIN}};
        bool looking = orders->memory_bytes && !k->frozen;
        poll(sources, COUNT_OF(sources), looking ? LOOK_MS : -1);
        if (sources[0].revents && !obey(k)) return;
        if (sources[1].revents) take_signal(signals);
        if (looking && !within_limits(k, orders)) return;
    }
}

/* Orphans come to the keeper, so the tree is gone once the keeper has no child. */
static void end_tree(struct keeper *k, int signals) {
    if (!k->command_ended) kill(-k->command, SIGKILL);
    while (reap(k)) {
        buffer_free(&k->family.seen);
        family_survey(&k->family);
        family_signal(&k->family, SIGKILL);
        poll(&(struct pollfd){signals, POLLIN}, 1, LOOK_MS);
        take_signal(signals);
    }
}

void keeper_main(void) {
    struct arena arena = {0};
    struct orders orders;
    if (!read_orders(&arena, &orders)) {
        fputs("sluice: Only the server runs " KEEPER_COMMAND ".\n", stderr);
        _exit(EXIT_FAILURE);
    }
    closefrom(KEEPER_ORDERS_FD);
    fcntl(KEEPER_CONTROL_FD, F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_NAME, "keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    /* A signal meant for the server's whole service must not take the keeper before its tree. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    int signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);

    if (orders.confinement.tmp) {
        char *own = (char *)arena_printf(&arena, "%s/XXXXXX", orders.confinement.tmp).ptr;
        if (!mkdtemp(own)) fail_to_start("Cannot create", own);
        orders.confinement.tmp = own;
    }
    struct keeper k = {start_command(&orders, orders.confinement.tmp || orders.confinement.own_shm),
                       .family = {getpid()}};
    close(KEEPER_CONTROL_FD - 1); /* the channel is the command's alone */
    report((struct keeper_report){REPORT_STARTED, k.command});
    watch(&k, signals, &orders);
    end_tree(&k, signals);
    if (orders.confinement.tmp) remove_tree(orders.confinement.tmp);
    report((struct keeper_report){REPORT_ENDED, k.wait_status});
    _exit(EXIT_SUCCESS);
}
