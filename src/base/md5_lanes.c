/* MD5 (RFC 1321) of several inputs at once. One digest is a chain of dependent steps that leaves most of a
 * core idle, so sixteen side by side in vector registers take little longer than two in turn. */
#include "base/bytes.h"
#include "base/crypto.h"

enum { LANES = 16, BLOCK = 64, WORDS = BLOCK / 4 };

typedef uint32_t lanes __attribute__((vector_size(4 * LANES)));

/* floor(2^32 * abs(sin(step + 1))) */
static const uint32_t SINES[64] = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
};
static const uint8_t ROTATIONS[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
static const uint32_t INITIAL[4] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};

#define INLINE __attribute__((always_inline)) static inline

/* Lanes where `active` is 0 keep their state. */
INLINE void compress(lanes state[4], const lanes words[WORDS], const lanes *active) {
    lanes a = state[0], b = state[1], c = state[2], d = state[3];
#pragma GCC unroll 64
    for (int step = 0; step < 64; step++) {
        int round = step / 16, rotation = ROTATIONS[round][step % 4];
        int word = (round == 0   ? step
                    : round == 1 ? 5 * step + 1
                    : round == 2 ? 3 * step + 5
                                 : 7 * step) %
                   WORDS;
        lanes sum = a + SINES[step] + words[word];
        sum += round == 0   ? d ^ (b & (c ^ d))
               : round == 1 ? c ^ (d & (b ^ c))
               : round == 2 ? b ^ c ^ d
                            : c ^ (b | ~d);
        a = d, d = c, c = b;
        b += sum << rotation | sum >> (32 - rotation);
    }
    state[0] += a & *active;
    state[1] += b & *active;
    state[2] += c & *active;
    state[3] += d & *active;
}

static size_t block_count(struct slice input) { return (input.len + 8) / BLOCK + 1; }

/* One of the last two blocks: what is left of the input, a one bit, zeroes, and at the very end its length.
 */
static const char *padded_block(struct slice input, size_t index, char block[BLOCK]) {
    memset(block, 0, BLOCK);
    if (index * BLOCK <= input.len) *put_bytes(block, slice_skip(input, index * BLOCK)) = (char)0x80;
    if (index + 1 == block_count(input)) put_uint(block + BLOCK - 8, 8 * input.len, 8);
    return block;
}

INLINE void digest_lanes(const struct slice *inputs, size_t count, size_t blocks,
                         uint8_t (*digests)[MD5_LEN]) {
    lanes state[4], words[WORDS] = {0};
    for (int i = 0; i < 4; i++) state[i] = (lanes){0} + INITIAL[i];
    for (size_t index = 0; index < blocks; index++) {
        lanes active = {0};
        for (size_t lane = 0; lane < count; lane++) {
            char spare[BLOCK];
            struct slice input = inputs[lane];
            if (index >= block_count(input)) continue;
            const char *block = (index + 1) * BLOCK <= input.len ? input.ptr + index * BLOCK
                                                                 : padded_block(input, index, spare);
#pragma GCC unroll 16
            for (size_t i = 0; i < WORDS; i++)
                put_uint((char *)&words[i] + 4 * lane, load_uint(block + 4 * i, 4), 4);
            put_uint((char *)&active + 4 * lane, UINT32_MAX, 4);
        }
        compress(state, words, &active);
    }
    for (size_t lane = 0; lane < count; lane++)
        for (size_t i = 0; i < 4; i++) put_uint((char *)digests[lane] + 4 * i, state[i][lane], 4);
}

#define DIGEST_FUNCTION(name)                                                                               \
    static void name(const struct slice *inputs, size_t count, size_t blocks, uint8_t(*digests)[MD5_LEN]) { \
        digest_lanes(inputs, count, blocks, digests);                                                       \
    }

DIGEST_FUNCTION(digest_portable)
#ifdef __x86_64__
__attribute__((target("avx2"))) DIGEST_FUNCTION(digest_avx2) __attribute__((target("avx512f")))
DIGEST_FUNCTION(digest_avx512)
#endif

    void md5_many(const struct slice *inputs, size_t count, uint8_t (*digests)[MD5_LEN]) {
    __typeof__(digest_portable) *digest = digest_portable;
    size_t break_even = 5; /* one block in every lane takes about as long as this many in turn */
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) digest = digest_avx2, break_even = 3;
    if (__builtin_cpu_supports("avx512f")) digest = digest_avx512, break_even = 2;
#endif
    for (size_t first = 0; first < count; first += LANES) {
        size_t taken = MIN(count - first, LANES), longest = 0, total = 0;
        for (size_t i = first; i < first + taken; i++) {
            longest = MAX(longest, block_count(inputs[i]));
            total += block_count(inputs[i]);
        }
        if (total > break_even * longest)
            digest(inputs + first, taken, longest, digests + first);
        else
            for (size_t i = first; i < first + taken; i++) md5(inputs[i], digests[i]);
    }
}
