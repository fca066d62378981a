#include "base/core.h"

#include "base/log.h"

void panic(const char *file, int line, const char *broken) {
    log_error("stopping on an internal fault at %s:%d: %s", basename(file), line, broken);
    abort();
}

static void *or_stop(void *memory) {
    if (memory) return memory;
    log_error("stopping: out of memory");
    abort();
}

void *allocate(size_t size) { return or_stop(malloc(size ? size : 1)); }
void *allocate_zeroed(size_t size) { return or_stop(calloc(1, size ? size : 1)); }
void *reallocate(void *memory, size_t size) { return or_stop(realloc(memory, size ? size : 1)); }
