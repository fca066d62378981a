#include "base/json_quotes.h"

#include <pthread.h>

#include "base/vector.h"

#ifdef __x86_64__
#include <tmmintrin.h>
#define SHUFFLING __attribute__((target("ssse3,popcnt")))
#define CAN_SHUFFLE (__builtin_cpu_supports("ssse3") && __builtin_cpu_supports("popcnt"))
#define SHUFFLE(v, order) ((bytes16)_mm_shuffle_epi8((__m128i)(v), (__m128i)(order)))
#else
#include <arm_neon.h>
#define SHUFFLING
#define CAN_SHUFFLE true
#define SHUFFLE(v, order) vqtbl1q_u8((bytes16)(v), order)
#endif

enum { HALF = QUOTES_STEP / 2 };

/* For each set of marked bytes among eight, the order that drops them, and the one that puts a ninth byte
 * before each. */
static bytes16 dropping[1 << HALF], preceding[1 << HALF];

static void work_out_orders(void) {
    for (unsigned marks = 0; marks < 1 << HALF; marks++) {
        for (unsigned i = 0, kept = 0, spread = 0; i < HALF; i++) {
            if (marks >> i & 1)
                preceding[marks][spread++] = HALF;
            else
                dropping[marks][kept++] = (uint8_t)i;
            preceding[marks][spread++] = (uint8_t)i;
        }
    }
}

static bool is_worth_shuffling(struct slice text) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return text.len > QUOTES_STEP && CAN_SHUFFLE && pthread_once(&once, work_out_orders) == 0;
}

/* Eight bytes, and then backslashes. */
static inline bytes16 load_half(const char *at) {
    return (bytes16)(words2){load_uint(at, HALF), ((words2)EVERY('\\'))[0]};
}

SHUFFLING static char *escape_steps(char *out, struct slice *text) {
    const char *at = text->ptr;
    for (const char *last = at + text->len - QUOTES_STEP; at <= last; at += QUOTES_STEP) {
        bytes16 v = load16(at);
        if (BIT_PER_BYTE(v < 0x20)) break;
        uint64_t marks = BIT_PER_BYTE((v == '"') | (v == '\\'));
        for (size_t half = 0; half < QUOTES_STEP; half += HALF) {
            uint8_t own = (uint8_t)(marks >> half);
            bytes16 spread = SHUFFLE(load_half(at + half), preceding[own]);
            memcpy(out, &spread, sizeof spread);
            out += HALF + __builtin_popcount(own);
        }
    }
    *text = slice_skip(*text, (size_t)(at - text->ptr));
    return out;
}

SHUFFLING static char *unescape_steps(char *out, struct slice *text) {
    const char *at = text->ptr;
    for (const char *last = at + text->len - QUOTES_STEP; at < last; at += QUOTES_STEP) {
        uint64_t marks = BIT_PER_BYTE(load16(at) == '\\');
        if (marks & ~BIT_PER_BYTE(load16(at + 1) == '"')) break;
        for (size_t half = 0; half < QUOTES_STEP; half += HALF) {
            uint8_t own = (uint8_t)(marks >> half);
            bytes16 kept = SHUFFLE(((words2){load_uint(at + half, HALF)}), dropping[own]);
            memcpy(out, &kept, HALF);
            out += HALF - __builtin_popcount(own);
        }
    }
    *text = slice_skip(*text, (size_t)(at - text->ptr));
    return out;
}

char *quotes_escape(char *out, struct slice *text) {
    return is_worth_shuffling(*text) ? escape_steps(out, text) : out;
}

char *quotes_unescape(char *out, struct slice *text) {
    return is_worth_shuffling(*text) ? unescape_steps(out, text) : out;
}
