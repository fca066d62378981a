#include "workers/instance.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    INIT_MS_MAX = 10 * 1000, /* before start-up counts against the timeout */
    FREEZE_AFTER_MS = 1000,
    RETIRE_AFTER_MS = 5 * 60 * 1000,
    QUICK_MS = 2,               /* an invocation this short cannot have taken much memory */
    NEWLINE_WITHIN_EVENT = 0x1e /* as the shims write it */
};

/* Why the instance is being ended, where that is our doing. */
enum ending { NOT_ENDING, TIMED_OUT, OUT_OF_MEMORY, ALREADY_ANSWERED, STOPPED };

struct instance {
    struct instance_options options; /* less what it borrowed */
    struct process *process;
    struct runtime_link *link;
    uv_timer_t timer;
    bool ready, frozen;
    enum ending ending;
    double init_ms; /* until it is reported */

    struct invocation *invocation;
    bool begun;
    uint64_t since_ns; /* of the start-up, then of the invocation */
    struct buffer line, tail;
};

static double ms_since(uint64_t since_ns) { return (double)(uv_hrtime() - since_ns) / 1e6; }

/* The log. */

static void write_line(struct instance *in) {
    in->options.on_line(in->options.context, buffer_slice(&in->line));
    if (in->invocation && in->invocation->wants_log_tail) {
        buffer_add(&in->tail, buffer_slice(&in->line));
        size_t kept = MIN(in->tail.len, LOG_TAIL_BYTES);
        memmove(in->tail.ptr, in->tail.ptr + in->tail.len - kept, kept);
        in->tail.len = kept;
    }
    in->line.len = 0;
}

static void on_line(void *instance, struct slice line) {
    struct instance *in = instance;
    buffer_add(&in->line, line);
    for (char *at = in->line.ptr; (at = memchr(at, NEWLINE_WITHIN_EVENT, in->line.ptr + in->line.len - at));)
        *at = '\n';
    write_line(in);
}

static void write_start(struct instance *in) {
    buffer_printf(&in->line, "START RequestId: %.*s Version: $LATEST\n",
                  SLICE_ARG(in->invocation->request_id));
    write_line(in);
    in->begun = true;
}

static void write_report(struct instance *in, const char *status) {
    const struct invocation *invocation = in->invocation;
    uint64_t limit = in->options.process.memory_bytes,
             used = MIN(process_peak_bytes(in->process, false), limit);
    if (!in->begun) write_start(in);
    buffer_printf(&in->line, "END RequestId: %.*s\n", SLICE_ARG(invocation->request_id));
    write_line(in);
    buffer_printf(&in->line,
                  "REPORT RequestId: %.*s\tDuration: %.2f ms\tBilled Duration: %d ms\tMemory Size: %d MB\t"
                  "Max Memory Used: %d MB\t",
                  SLICE_ARG(invocation->request_id), invocation->duration_ms,
                  (int)ceil(invocation->duration_ms), (int)(limit / MIB), (int)((used + MIB - 1) / MIB));
    if (in->init_ms > 0) buffer_printf(&in->line, "Init Duration: %.2f ms\t", in->init_ms);
    buffer_printf(&in->line, "%s\n", status);
    write_line(in);
    in->init_ms = 0;
}

/* An invocation's way. */

static void end_because(struct instance *in, enum ending ending) {
    if (!in->ending) in->ending = ending;
    process_stop(in->process, 0);
}

static void on_timer(uv_timer_t *timer) {
    struct instance *in = CONTAINER_OF(timer, struct instance, timer);
    if (in->invocation || in->frozen) {
        end_because(in, in->invocation ? TIMED_OUT : STOPPED);
        return;
    }
    in->frozen = true;
    process_freeze(in->process, true);
    uv_timer_start(timer, on_timer, RETIRE_AFTER_MS, 0);
}

static void begin(struct instance *in) {
    uint64_t timeout_ms = in->options.timeout_s * 1000UL;
    write_start(in);
    in->since_ns = uv_hrtime();
    uv_update_time(in->timer.loop);
    uv_timer_start(&in->timer, on_timer, timeout_ms, 0);
    in->link->send(in->link, in->invocation, system_wall_ms() + (int64_t)timeout_ms);
}

static struct invocation *conclude(struct instance *in, const char *status) {
    struct invocation *invocation = in->invocation;
    invocation->duration_ms = ms_since(in->since_ns);
    write_report(in, status);
    if (invocation->wants_log_tail) invocation->log_tail = arena_take_buffer(invocation->arena, &in->tail);
    in->invocation = NULL;
    in->begun = false;
    return invocation;
}

static void take_answer(struct instance *in, enum runtime_event event, struct slice body) {
    struct invocation *invocation = in->invocation;
    bool look = in->init_ms > 0 || ms_since(in->since_ns) > QUICK_MS;
    if (process_peak_bytes(in->process, look) > in->options.process.memory_bytes) {
        end_because(in, OUT_OF_MEMORY);
        return;
    }
    invocation->result = arena_copy(invocation->arena, body);
    invocation->failed = event != RUNTIME_RESULT;
    if (event == RUNTIME_TOO_LARGE)
        invocation_fail(
            invocation, "Function.ResponseSizeTooLarge",
            arena_printf(invocation->arena,
                         "Response payload size exceeded maximum allowed payload size (%d bytes).",
                         RESULT_BYTES_MAX));
    if (event == RUNTIME_TOO_LARGE || event == RUNTIME_INIT_ERROR) {
        end_because(in, ALREADY_ANSWERED);
        return;
    }
    process_flush_output(in->process);
    conclude(in, "");
    uv_timer_start(&in->timer, on_timer, FREEZE_AFTER_MS, 0);
    invocation->done(invocation);
}

static void on_event(void *instance, enum runtime_event event, struct slice body) {
    struct instance *in = instance;
    if (in->ending) return;
    if (!in->invocation || event == RUNTIME_GARBLED || (event == RUNTIME_READY && in->ready)) {
        end_because(in, STOPPED);
    } else if (event == RUNTIME_READY) {
        in->ready = true;
        in->init_ms = ms_since(in->since_ns);
        process_flush_output(in->process);
        begin(in);
    } else {
        take_answer(in, event, body);
    }
}

static struct slice cause_of_exit(struct arena *a, const struct process_end *end) {
    if (end->start_failure) {
        struct error valid_text;
        error_set(&valid_text, &ERROR_INTERNAL, "%s", end->start_failure);
        return arena_copy(a, slice_of(valid_text.message));
    }
    if (end->excess) return arena_printf(a, "Runtime exited with error: it had %s", end->excess);
    if (end->status) return arena_printf(a, "Runtime exited with error: exit status %d", end->status);
    if (!end->signal) return S("Runtime exited without providing a reason");
    const char *description = sigdescr_np(end->signal);
    char *name = (char *)arena_copy(a, slice_of(description ? description : "Unknown")).ptr;
    *name |= 'a' - 'A';
    return arena_printf(a, "Runtime exited with error: signal: %s", name);
}

/* Returns the end of the REPORT line. */
static const char *fail_for_end(struct instance *in, const struct process_end *end) {
    struct invocation *invocation = in->invocation;
    struct arena *a = invocation->arena;
    if (in->ending == ALREADY_ANSWERED) return "Status: error";
    bool timed_out = in->ending == TIMED_OUT;
    const char *type = timed_out                                           ? "Sandbox.Timedout"
                       : end->out_of_memory || in->ending == OUT_OF_MEMORY ? "Runtime.OutOfMemory"
                       : end->start_failure                                ? "Runtime.InvalidEntrypoint"
                                                                           : "Runtime.ExitError";
    struct slice cause = timed_out
                             ? arena_printf(a, "Task timed out after %d.00 seconds", in->options.timeout_s)
                             : cause_of_exit(a, end);
    struct slice message =
        arena_printf(a, "RequestId: %.*s Error: %.*s", SLICE_ARG(invocation->request_id), SLICE_ARG(cause));
    invocation_fail(invocation, type, message);
    buffer_printf(&in->line, "%s\n", message.ptr);
    write_line(in);
    return timed_out ? "Status: timeout" : arena_printf(a, "Status: error\tError Type: %s", type).ptr;
}

static void on_closed(uv_handle_t *timer) {
    struct instance *in = CONTAINER_OF(timer, struct instance, timer);
    buffer_free(&in->line);
    buffer_free(&in->tail);
    free(in);
}

static void on_last_event(void *instance, enum runtime_event event, struct slice body) {
    struct instance *in = instance;
    if (in->ending || !in->invocation || event == RUNTIME_READY || event >= RUNTIME_TOO_LARGE) return;
    in->ending = ALREADY_ANSWERED;
    in->invocation->result = arena_copy(in->invocation->arena, body);
    in->invocation->failed = event != RUNTIME_RESULT;
}

static void on_end(void *instance, const struct process_end *end) {
    struct instance *in = instance;
    in->link->on_event = on_last_event;
    in->link->close(in->link);
    struct invocation *invocation = in->invocation ? conclude(in, fail_for_end(in, end)) : NULL;
    uv_close((uv_handle_t *)&in->timer, on_closed);
    in->options.on_end(in->options.context);
    if (invocation) invocation->done(invocation);
}

bool instance_is_usable(const struct instance *in) { return !in->ending; }
void instance_stop(struct instance *in) { end_because(in, STOPPED); }

void instance_invoke(struct instance *in, struct invocation *invocation) {
    ASSERT(!in->invocation && !in->ending);
    in->invocation = invocation;
    if (in->frozen) process_freeze(in->process, false);
    in->frozen = false;
    if (in->ready) begin(in);
}

/* Starting. */

static const char **with_variable(struct arena *a, const char *const *environment, const char *variable) {
    size_t count = 0;
    while (environment[count]) count++;
    const char **longer = ARENA_ARRAY(a, const char *, count + 2);
    for (size_t i = 0; i < count; i++) longer[i] = environment[i];
    longer[count] = variable;
    return longer;
}

struct instance *instance_start(struct loop *loop, const struct instance_options *options,
                                struct error *error) {
    struct process_options process = options->process;
    int port = 0;
    struct runtime_link *link = options->uses_runtime_api ? runtime_api_open(loop, &port, error)
                                                          : shim_channel_open(loop, &process.channel, error);
    if (!link) return NULL;

    struct arena a = {0};
    struct instance *in = NEW(struct instance);
    *in = (struct instance){*options, .link = link, .since_ns = uv_hrtime()};
    link->on_event = on_event;
    link->context = process.context = in;
    process.on_line = on_line;
    process.on_end = on_end;
    if (port)
        process.environment = with_variable(
            &a, process.environment, arena_printf(&a, "AWS_LAMBDA_RUNTIME_API=127.0.0.1:%d", port).ptr);
    link->process = in->process = process_start(loop, &process, error);
    arena_free(&a);
    if (process.channel) close(process.channel);
    if (!in->process) {
        link->close(link);
        free(in);
        return NULL;
    }
    uv_timer_init(loop_uv(loop), &in->timer);
    uv_timer_start(&in->timer, on_timer, INIT_MS_MAX + options->timeout_s * 1000UL, 0);
    buffer_printf(&in->line, "INIT_START Runtime Version: %.*s\n", SLICE_ARG(options->runtime));
    write_line(in);
    return in;
}
