/* Assertions, allocation and the few macros that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define UNUSED __attribute__((unused))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

enum { KIB = 1024, MIB = 1024 * 1024 };

/* Stays on in release builds: stopping beats journalling a wrong state. Never for input. */
#define ASSERT(condition) \
    (__builtin_expect(!!(condition), 1) ? (void)0 : panic(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void panic(const char *file, int line, const char *broken);

/* These never return NULL: out of memory the process stops, which loses nothing acknowledged. */
__attribute__((returns_nonnull, malloc)) void *allocate(size_t size);
__attribute__((returns_nonnull, malloc)) void *allocate_zeroed(size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *memory, size_t size);
#define NEW(type) ((type *)allocate_zeroed(sizeof(type)))

/* For qsort and bsearch. */
static inline int compare_uint64(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}
