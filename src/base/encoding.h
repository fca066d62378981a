/* Bytes as text and back: hex, base64, percent-encoding, UUIDs and UTF-8. */
#pragma once

#include "base/arena.h"

enum { UUID_TEXT_LEN = 36 };

/* Lower case; writes 2 * bytes.len characters and no NUL. */
void hex_write(char *out, struct slice bytes);
struct slice hex_encode(struct arena *a, struct slice bytes);
/* True if `text` is exactly `len` bytes in hex of either case. */
MUST_USE bool hex_decode(struct slice text, void *out, size_t len);

void base64_write(struct buffer *out, struct slice bytes);
struct slice base64_encode(struct arena *a, struct slice bytes);
/* The standard alphabet, padded, with no white space. */
MUST_USE bool base64_decode(struct arena *a, struct slice text, struct slice *bytes);

/* Escapes all but A-Z a-z 0-9 - _ . ~ and the characters of `keep`, in upper-case hex. */
void percent_write(struct buffer *out, struct slice bytes, const char *keep);
/* False for a % without two hex digits. The result may borrow from `text`. */
MUST_USE bool percent_decode(struct arena *a, struct slice text, bool plus_is_space, struct slice *bytes);

/* Shows 16 bytes as a version 4 UUID, replacing the six bits that mark it as one. No NUL. */
void uuid_write(char out[UUID_TEXT_LEN], const uint8_t bytes[16]);
struct slice uuid_random(struct arena *a);
/* That many random bytes, in hex. */
struct slice hex_random(struct arena *a, size_t bytes);

/* Takes one character from non-empty text. False, having taken one byte, if that is not UTF-8. */
bool utf8_next(struct slice *rest, uint32_t *code_point);
bool utf8_valid(struct slice text);
size_t utf8_length(struct slice text); /* in characters */
/* Writes up to four bytes, and returns their end. */
char *utf8_put(char *out, uint32_t code_point);
