/* A compiled pattern, shared by pattern_compile.c and pattern_match.c. */
#pragma once

#include "base/ip.h"
#include "base/pattern.h"

enum test_kind {
    TEST_TEXT,
    TEST_CONSTANT, /* true, false or null */
    TEST_RANGE,    /* one number too */
    TEST_PREFIX,
    TEST_SUFFIX,
    TEST_ANY_CASE,
    TEST_WILDCARD,
    TEST_NETWORK,
    TEST_PRESENT,
    TEST_NONE_OF,
};

/* Packed, because an arena aligns to 8 bytes only. */
struct __attribute__((packed)) bound {
    long double at; /* holds any 64-bit integer exactly */
    bool included;
};

/* What one value must be. */
struct test {
    enum test_kind kind;
    struct test *next;
    union {
        struct slice text;
        const struct value *constant;
        const struct bound *range; /* the lower, then the upper */
        struct {
            const struct slice *parts; /* what lies around and between the stars */
            size_t count;
        } wildcard;
        struct ip_range network;
        struct test *none_of;
    };
};

enum clause_kind {
    CLAUSE_VALUES, /* some value at the path passes one of the tests */
    CLAUSE_WITHIN, /* some object at the path meets all of the children */
    CLAUSE_ALL,
    CLAUSE_ANY,
};

struct clause {
    enum clause_kind kind;
    bool or_absent;
    struct slice path; /* from the subject's root, with dots between the keys */
    struct test *tests;
    struct clause *children, *next;
};

struct pattern {
    struct clause *clauses; /* all must be met */
    struct pattern_size size;
};

static inline bool is_number(const struct value *v) {
    return v && (v->type == VALUE_INT || v->type == VALUE_REAL);
}
static inline long double number_of(const struct value *v) {
    return v->type == VALUE_INT ? (long double)v->integer : v->real;
}
