#include "cli/client/terminal.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/json.h"

#define CLEAR_LINE "\r\x1b[K"

enum { PROGRESS_INTERVAL_MS = 200 };

static bool steers_terminal(uint32_t c) {
    return c < ' ' || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

void terminal_escape(struct buffer *out, struct slice text, bool keep_layout) {
    while (text.len) {
        const char *start = text.ptr;
        uint32_t c;
        if (!utf8_next(&text, &c))
            buffer_printf(out, "\\x%02x", (uint8_t)*start);
        else if (!steers_terminal(c) || (keep_layout && (c == '\n' || c == '\t')))
            buffer_add(out, slice_at(start, (size_t)(text.ptr - start)));
        else if (c == '\n' || c == '\t' || c == '\r')
            buffer_add(out, c == '\n' ? S("\\n") : c == '\t' ? S("\\t") : S("\\r"));
        else
            buffer_printf(out, "\\u%04x", c);
    }
}

struct slice terminal_safe(struct arena *a, struct slice text) {
    struct buffer safe = {0};
    terminal_escape(&safe, text, false);
    return arena_take_buffer(a, &safe);
}

bool output_is_terminal(void) { return isatty(STDOUT_FILENO); }

static struct winsize terminal_size(void) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size;
}

int terminal_columns(void) { return terminal_size().ws_col; }
int terminal_rows(void) { return terminal_size().ws_row; }

static void write_line(FILE *out, struct slice text, bool escaped) {
    struct buffer safe = {0};
    if (escaped) {
        terminal_escape(&safe, text, true);
        text = buffer_slice(&safe);
    }
    if (text.len) fwrite(text.ptr, 1, text.len, out);
    fputc('\n', out);
    buffer_free(&safe);
}

void print_line(struct slice text) { write_line(stdout, text, output_is_terminal()); }

void print_json(const struct value *v) {
    struct buffer text = {0};
    json_write(&text, v);
    print_line(buffer_slice(&text));
    buffer_free(&text);
}

void print_note(const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    if (isatty(STDERR_FILENO)) fputs(CLEAR_LINE, stderr);
    write_line(stderr, buffer_slice(&text), true);
    buffer_free(&text);
}

struct slice duration_text(struct arena *a, int64_t ms) {
    int64_t seconds = ms / 1000, minutes = seconds / 60, hours = minutes / 60;
    if (!minutes) return arena_printf(a, "%" PRId64 "s", seconds);
    if (!hours) return arena_printf(a, "%" PRId64 "m", minutes);
    if (hours < 24) return arena_printf(a, "%" PRId64 "h%02" PRId64 "m", hours, minutes % 60);
    return arena_printf(a, "%" PRId64 "d%" PRId64 "h", hours / 24, hours % 24);
}

void progress_show(struct progress *p, const char *verb, int64_t done, int64_t total) {
    int64_t now_ms = system_steady_ms();
    if (!p->started_ms) p->started_ms = p->shown_ms = now_ms;
    if (now_ms - p->shown_ms < PROGRESS_INTERVAL_MS) return;
    p->shown_ms = now_ms;
    if (!isatty(STDERR_FILENO)) return;
    char of_total[64] = "";
    if (total >= done && total > 0)
        snprintf(of_total, sizeof of_total, " of %" PRId64 " (%" PRId64 "%%)", total, done * 100 / total);
    fprintf(stderr, CLEAR_LINE "%s %" PRId64 "%s, %" PRId64 " a second", verb, done, of_total,
            done * 1000 / (now_ms - p->started_ms));
}

void progress_clear(struct progress *p) {
    if (p->shown_ms != p->started_ms && isatty(STDERR_FILENO)) fputs(CLEAR_LINE, stderr);
}
