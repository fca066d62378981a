#include "workers/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file_write.h"
#include "workers/family.h"
#include "workers/keeper.h"

/* Output is paid for from an allowance that refills. While that is spent nothing is read, so the writer
 * waits. */
enum { OUTPUT_BURST = 4 * MIB, OUTPUT_PER_MS = 2 * KIB, LINE_COST = 100, OUTPUT_PAUSE_MS = 20 };

struct process {
    void (*on_line)(void *context, struct slice line);
    void (*on_end)(void *context, const struct process_end *end);
    void *context;

    pid_t keeper, command;
    struct family family;
    int control_fd, output_fd;
    uv_poll_t control, output;
    uv_timer_t grace, pause;
    int open_handles;

    struct buffer partial_line;
    int64_t allowance;
    uint64_t allowance_at_ms, peak_bytes;
    bool tree_ended;
    struct process_end end;
};

/* Output. */

static void deliver(struct process *p, struct slice piece) {
    if (p->partial_line.len) {
        buffer_add(&p->partial_line, piece);
        piece = buffer_slice(&p->partial_line);
    }
    p->allowance -= LINE_COST;
    if (piece.len) p->on_line(p->context, piece);
    p->partial_line.len = 0;
}

/* Returns what read() did. */
static ssize_t read_output(struct process *p) {
    char bytes[16 * KIB];
    ssize_t len = read(p->output_fd, bytes, sizeof bytes);
    struct slice rest = slice_at(bytes, (size_t)MAX(len, 0));
    p->allowance -= (int64_t)rest.len;
    while (rest.len) {
        size_t room = PROCESS_LINE_MAX - p->partial_line.len;
        const char *newline = memchr(rest.ptr, '\n', MIN(rest.len, room));
        struct slice piece = slice_head(rest, newline ? (size_t)(newline - rest.ptr) + 1 : room);
        rest = slice_skip(rest, piece.len);
        if (newline || piece.len == room)
            deliver(p, piece);
        else
            buffer_add(&p->partial_line, piece);
    }
    return len;
}

static void on_output(uv_poll_t *poll, int status, int events);

static void resume_output(uv_timer_t *timer) {
    uv_poll_start(&CONTAINER_OF(timer, struct process, pause)->output, UV_READABLE, on_output);
}

static void on_output(uv_poll_t *poll, UNUSED int status, UNUSED int events) {
    struct process *p = CONTAINER_OF(poll, struct process, output);
    uint64_t now_ms = uv_now(poll->loop);
    p->allowance = MIN(OUTPUT_BURST, p->allowance + (int64_t)(now_ms - p->allowance_at_ms) * OUTPUT_PER_MS);
    p->allowance_at_ms = now_ms;
    if (p->allowance <= 0) uv_timer_start(&p->pause, resume_output, OUTPUT_PAUSE_MS, 0);
    if (p->allowance <= 0 || read_output(p) == 0) uv_poll_stop(poll);
}

void process_flush_output(struct process *p) {
    /* A pipe's worth: what comes beyond that was written since the call. */
    for (ssize_t total = 0, len; total < 64L * KIB && (len = read_output(p)) > 0;) total += len;
    if (p->partial_line.len) deliver(p, NO_SLICE);
}

/* The keeper's reports. */

static void on_closed(uv_handle_t *handle) {
    struct process *p = handle->data;
    if (--p->open_handles) return;
    buffer_free(&p->partial_line);
    buffer_free(&p->family.seen);
    free((char *)p->end.start_failure);
    free((char *)p->end.excess);
    free(p);
}

static void finish(struct process *p) {
    if (!p->tree_ended) { /* somebody killed the keeper */
        if (p->command) kill(-p->command, SIGKILL);
        p->end.signal = SIGKILL;
    }
    waitpid(p->keeper, NULL, 0);
    process_flush_output(p);
    p->on_end(p->context, &p->end);

    uv_handle_t *handles[] = {(uv_handle_t *)&p->control, (uv_handle_t *)&p->output, (uv_handle_t *)&p->grace,
                              (uv_handle_t *)&p->pause};
    p->open_handles = COUNT_OF(handles);
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        handles[i]->data = p;
        uv_close(handles[i], on_closed);
    }
    close(p->control_fd);
    close(p->output_fd);
}

static void take_report(struct process *p, const struct keeper_report *report) {
    int status = (int)report->number;
    switch (report->kind) {
    case REPORT_STARTED: p->command = (pid_t)report->number; break;
    case REPORT_PEAK: p->peak_bytes = MAX(p->peak_bytes, (uint64_t)report->number); break;
    case REPORT_OUT_OF_MEMORY: p->end.out_of_memory = true; break;
    case REPORT_EXCESS: p->end.excess = strdup(report->text); break;
    case REPORT_START_FAILURE: p->end.start_failure = strdup(report->text); break;
    case REPORT_ENDED:
        p->tree_ended = true;
        p->end.status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
        p->end.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        break;
    }
}

static void on_control(uv_poll_t *poll, UNUSED int status, UNUSED int events) {
    struct process *p = CONTAINER_OF(poll, struct process, control);
    struct keeper_report report;
    ssize_t len;
    /* A reset, from a keeper that left signals unread, comes ahead of its last reports. */
    while ((len = read(p->control_fd, &report, sizeof report)) > 0 || (len < 0 && errno == ECONNRESET))
        if (len > 0) take_report(p, &report);
    if (len == 0 || errno != EAGAIN) finish(p);
}

static void signal_keeper(struct process *p, char signal) { send(p->control_fd, &signal, 1, MSG_NOSIGNAL); }

static void end_grace(uv_timer_t *timer) { process_stop(CONTAINER_OF(timer, struct process, grace), 0); }

void process_stop(struct process *p, uint64_t grace_ms) {
    if (grace_ms == 0) {
        shutdown(p->control_fd, SHUT_WR);
    } else if (!uv_is_active((uv_handle_t *)&p->grace)) {
        signal_keeper(p, KEEPER_TERMINATE);
        uv_timer_start(&p->grace, end_grace, grace_ms, 0);
    }
}

void process_freeze(struct process *p, bool frozen) {
    signal_keeper(p, frozen ? KEEPER_FREEZE : KEEPER_THAW);
}

uint64_t process_peak_bytes(struct process *p, bool look) {
    uint64_t seen = look && p->command && !p->tree_ended ? peak_memory_of(p->command) : 0;
    return p->peak_bytes = MAX(p->peak_bytes, seen);
}

bool process_holds_socket(struct process *p, ino_t socket) {
    p->family.root = p->keeper;
    family_survey(&p->family);
    return family_holds_socket(&p->family, socket);
}

/* Starting. */

const char **process_inherited_environment(struct arena *a, size_t extra, size_t *count) {
    size_t all = 0;
    while (environ[all]) all++;
    const char **kept = ARENA_ARRAY(a, const char *, all + extra + 1);
    *count = 0;
    for (size_t i = 0; i < all; i++) {
        struct slice variable = slice_of(environ[i]);
        if (!slice_starts_with(variable, S("SLUICE_")) && !slice_starts_with(variable, S("AWS_")))
            kept[(*count)++] = environ[i];
    }
    return kept;
}

static void add_order(struct buffer *orders, char kind, const char *text) {
    if (text) buffer_printf(orders, "%c%s%c", kind, text, '\0');
}

static void add_orders(struct buffer *orders, char kind, const char *const *texts) {
    for (; texts && *texts; texts++) add_order(orders, kind, *texts);
}

static bool write_orders(int fd, const struct process_options *options) {
    struct buffer orders = {0};
    add_orders(&orders, ORDER_WORD, options->command);
    add_orders(&orders, ORDER_VARIABLE, options->environment);
    add_order(&orders, ORDER_DIRECTORY, options->directory);
    buffer_printf(&orders, "%c%llu%c", ORDER_MEMORY, (unsigned long long)options->memory_bytes, '\0');
    buffer_printf(&orders, "%c%llu%c", ORDER_TMP_BYTES, (unsigned long long)options->tmp_bytes, '\0');
    if (options->confinement) {
        add_order(&orders, ORDER_CONFINE, "");
        add_orders(&orders, ORDER_READABLE, options->confinement->readable);
        add_orders(&orders, ORDER_WRITABLE, options->confinement->writable);
        add_orders(&orders, ORDER_SECRET, options->confinement->secrets);
        add_order(&orders, ORDER_TMP, options->confinement->tmp);
        add_order(&orders, ORDER_FILTER_CALLS, options->confinement->filters_calls ? "" : NULL);
        add_order(&orders, ORDER_OWN_SHM, options->confinement->own_shm ? "" : NULL);
    }
    bool written = file_write(fd, buffer_slice(&orders));
    buffer_free(&orders);
    return written;
}

/* Not uv_spawn, whose fork takes longer the more messages the server holds. The server's loops hold the low
 * descriptors, so none of these is overwritten before it is copied. Returns 0 or an errno. */
static int spawn_keeper(pid_t *pid, int output, int channel, int control, int orders) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&files, channel, PROCESS_CHANNEL_FD);
    posix_spawn_file_actions_adddup2(&files, control, KEEPER_CONTROL_FD);
    posix_spawn_file_actions_adddup2(&files, orders, KEEPER_ORDERS_FD);

    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

    struct arena a = {0};
    size_t count;
    int failure =
        posix_spawn(pid, "/proc/self/exe", &files, &attributes, (char *[]){"sluice", KEEPER_COMMAND, NULL},
                    (char **)process_inherited_environment(&a, 0, &count));
    arena_free(&a);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

static void close_if_open(int fd) {
    if (fd >= 0) close(fd);
}

struct process *process_start(struct loop *loop, const struct process_options *options, struct error *error) {
    int output[2] = {-1, -1}, control[2] = {-1, -1}, orders = memfd_create("orders", MFD_CLOEXEC);
    pid_t keeper = 0;
    bool ready = orders >= 0 && write_orders(orders, options) && pipe2(output, O_CLOEXEC) == 0 &&
                 socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, control) == 0;
    int failure = ready ? spawn_keeper(&keeper, output[1], options->channel, control[1], orders) : errno;
    close_if_open(orders);
    close_if_open(output[1]);
    close_if_open(control[1]);
    if (!ready || failure) {
        close_if_open(output[0]);
        close_if_open(control[0]);
        error_set(error, &ERROR_UNAVAILABLE, "Cannot start a process: %s.", strerror(failure));
        return NULL;
    }

    uv_loop_t *uv = loop_uv(loop);
    struct process *p = NEW(struct process);
    *p = (struct process){options->on_line, options->on_end,          options->context,
                          keeper,           .control_fd = control[0], .output_fd = output[0]};
    uv_timer_init(uv, &p->grace);
    uv_timer_init(uv, &p->pause);
    uv_poll_init(uv, &p->control, p->control_fd);
    uv_poll_init(uv, &p->output, p->output_fd);
    uv_poll_start(&p->control, UV_READABLE, on_control);
    uv_poll_start(&p->output, UV_READABLE, on_output);
    return p;
}
