#include "cli/allowance.h"

#include <uv.h>

#include "cli/files.h"

static struct slice read_text(struct arena *a, const char *path) {
    struct slice text;
    struct error ignored;
    return file_read(a, path, MIB, &text, &ignored) ? text : S("");
}

/* The files say "max" for no limit. */
void allowance_limit(struct allowance *allowance, const char *root, const char *group) {
    struct arena a = {0};
    for (const char *end = group + strlen(group); end; end = memrchr(group, '/', (size_t)(end - group))) {
        const char *folder = arena_printf(&a, "%s%.*s", root, (int)(end - group), group).ptr;
        struct slice cpu = slice_trim(read_text(&a, path_join(&a, folder, "cpu.max")));
        int64_t bytes, quota, period;
        if (slice_to_int(slice_trim(read_text(&a, path_join(&a, folder, "memory.max"))), &bytes))
            allowance->memory_bytes = MIN(allowance->memory_bytes, (uint64_t)bytes);
        if (slice_to_int(slice_before(cpu, ' '), &quota) &&
            slice_to_int(slice_after_last(cpu, ' '), &period) && period > 0)
            allowance->cores = MIN(allowance->cores, (uint64_t)((quota + period - 1) / period));
    }
    arena_free(&a);
}

struct allowance allowance_of_process(void) {
    struct allowance allowance = {uv_get_total_memory(), uv_available_parallelism()};
    uint64_t limit = uv_get_constrained_memory();
    if (limit) allowance.memory_bytes = MIN(allowance.memory_bytes, limit);
    struct arena a = {0};
    for (struct slice rest = read_text(&a, "/proc/self/cgroup"), line; slice_next(&rest, '\n', &line);)
        if (slice_take_prefix(&line, S("0::")))
            allowance_limit(&allowance, "/sys/fs/cgroup", arena_copy(&a, line).ptr);
    arena_free(&a);
    return allowance;
}
