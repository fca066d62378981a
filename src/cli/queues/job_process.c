#include "cli/queues/job_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/json.h"

enum { VARIABLE_BYTES_MAX = 127 * KIB }; /* the kernel takes no longer one */

static char **job_environment(struct arena *a, const struct remote_queue *q, const struct value *message) {
    const struct value *system = value_get(message, "Attributes"),
                       *own = value_get(message, "MessageAttributes");
    const struct {
        const char *prefix;
        struct slice value;
    } variables[] = {
        {"SQS_QUEUE_URL=", q->url},
        {"SQS_MESSAGE_ID=", value_text(message, "MessageId")},
        {"SQS_RECEIVE_COUNT=", value_text(system, "ApproximateReceiveCount")},
        {"SQS_MESSAGE_GROUP_ID=", value_text(system, "MessageGroupId")},
        {"SQS_MESSAGE_ATTRIBUTES=", own ? json_text(a, own) : S("{}")},
    };
    size_t inherited = 0, count = 0;
    while (environ[inherited]) inherited++;
    const char **list = ARENA_ARRAY(a, const char *, inherited + COUNT_OF(variables) + 1);
    for (size_t i = 0; i < inherited; i++) {
        bool replaced = false;
        for (size_t k = 0; k < COUNT_OF(variables); k++)
            replaced |= slice_starts_with(slice_of(environ[i]), slice_of(variables[k].prefix));
        if (!replaced) list[count++] = environ[i];
    }
    for (size_t k = 0; k < COUNT_OF(variables); k++)
        if (variables[k].value.ptr && variables[k].value.len <= VARIABLE_BYTES_MAX)
            list[count++] = arena_printf(a, "%s%.*s", variables[k].prefix, SLICE_ARG(variables[k].value)).ptr;
    return (char **)list;
}

/* The tether is a pipe that only `work` keeps. When one end closes the kernel signals the other's owner, so
 * its death by any cause kills the job's whole group. PR_SET_PDEATHSIG would reach only the leader. */
static void tie_to_group(const int tether[2], pid_t group) {
    for (int end = 0; end < 2; end++) {
        fcntl(tether[end], F_SETOWN, -group);
        fcntl(tether[end], F_SETSIG, SIGKILL);
        fcntl(tether[end], F_SETFL, O_ASYNC);
    }
}

static void untie(void *pipe) {
    const int *tether = pipe;
    for (int end = 0; end < 2; end++) fcntl(tether[end], F_SETFL, 0);
    for (int end = 0; end < 2; end++) close(tether[end]);
}

/* Writes errno to `report` if the command cannot be run. */
__attribute__((noreturn)) static void become_command(const char *const *command, char **environment, int body,
                                                     int report, const int tether[2]) {
    sigset_t none;
    sigemptyset(&none);
    setpgid(0, 0);
    tie_to_group(tether, getpid());
    signal(SIGPIPE, SIG_DFL);
    signal(SIGTTOU, SIG_IGN); /* it writes to the terminal from the background */
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (dup2(body, STDIN_FILENO) >= 0) execvpe(command[0], (char *const *)command, environment);
    int cause = errno;
    UNUSED bool reported = file_write(report, slice_at(&cause, sizeof cause));
    _exit(127);
}

/* -1 with errno set on failure. */
static pid_t spawn(const char *const *command, char **environment, int body, const int tether[2]) {
    int report[2], cause = 0;
    if (pipe2(report, O_CLOEXEC) < 0) return -1;
    pid_t pid = fork();
    if (pid == 0) become_command(command, environment, body, report[1], tether);
    if (pid < 0) cause = errno;
    close(report[1]);
    if (pid > 0 && read(report[0], &cause, sizeof cause) > 0) waitpid(pid, NULL, 0);
    close(report[0]);
    errno = cause;
    return cause ? -1 : pid;
}

pid_t job_process_start(struct arena *a, const char *const *command, const struct remote_queue *q,
                        const struct value *message, struct error *error) {
    /* A file in memory, unlike a pipe, takes any body without waiting for the command to read. */
    int body = memfd_create("message", MFD_CLOEXEC);
    int *tether = ARENA_ARRAY(a, int, 2);
    bool ready = body >= 0 && file_write(body, value_text(message, "Body")) &&
                 lseek(body, 0, SEEK_SET) == 0 && pipe2(tether, O_CLOEXEC) == 0;
    if (ready) arena_defer(a, untie, tether);
    pid_t pid = ready ? spawn(command, job_environment(a, q, message), body, tether) : -1;
    if (pid < 0) error_set(error, &ERROR_INTERNAL, "Cannot run %s: %s.", command[0], strerror(errno));
    if (body >= 0) close(body);
    return pid;
}
