#include "cli/shell.h"

const char *shell_word(struct arena *a, const char *text) {
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+,-./:@_";
    if (*text && !text[strspn(text, plain)]) return text;
    struct buffer word = {0};
    buffer_add_char(&word, '\'');
    for (; *text; text++) buffer_add(&word, *text == '\'' ? S("'\\''") : slice_at(text, 1));
    buffer_add_char(&word, '\'');
    return arena_take_buffer(a, &word).ptr;
}
