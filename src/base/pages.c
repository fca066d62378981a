#include "base/pages.h"

#include <sys/mman.h>

#include "base/log.h"

void *pages_map(size_t len) {
    void *pages = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        log_error("stopping: out of memory");
        abort();
    }
    return pages;
}

/* The kernel maps downwards, so keeping the upper part lets it join one block's mapping to the last's. */
void *pages_map_aligned(size_t len) {
    char *wide = pages_map(2 * len);
    size_t before = len - (uintptr_t)wide % len;
    pages_unmap(wide, before);
    pages_unmap(wide + before + len, len - before);
    return wide + before;
}

void pages_unmap(void *pages, size_t len) {
    if (len) munmap(pages, len);
}
