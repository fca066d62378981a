#include "base/clock.h"

#include <stdio.h>
#include <time.h>

#include "base/bytes.h"
#include "base/crypto.h"

static int64_t read_ms(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t system_steady_ms(void) { return read_ms(CLOCK_BOOTTIME); }
int64_t system_wall_ms(void) { return read_ms(CLOCK_REALTIME); }

static int64_t steady_ms(UNUSED const struct clock *clock) { return system_steady_ms(); }
static int64_t wall_ms(UNUSED const struct clock *clock) { return system_wall_ms(); }

static uint64_t read_boot_id(void) {
    char text[64];
    uint8_t digest[SHA256_LEN];
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!file) return 0;
    size_t len = fread(text, 1, sizeof text, file);
    fclose(file);
    sha256(slice_at(text, len), digest);
    return len ? load_uint(digest, 8) : 0;
}

struct clock system_clock(void) {
    return (struct clock){steady_ms, wall_ms, read_boot_id()};
}

void iso_time_write(char out[ISO_TIME_SIZE], int64_t wall) {
    const int64_t end_of_year_9999 = 253402300799999;
    wall = MIN(MAX(wall, 0), end_of_year_9999);
    time_t seconds = wall / 1000;
    struct tm parts;
    size_t len = strftime(out, ISO_TIME_SIZE, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    snprintf(out + len, ISO_TIME_SIZE - len, ".%03dZ", (int)(wall % 1000));
}

bool iso_time_read(struct slice text, bool may_be_partial, double *seconds) {
    static const char *const FORMATS[] = {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d", "%Y-%m"};
    char terminated[64] = {0}, *rest = NULL;
    struct tm parts, zone = {0};
    if (text.len >= sizeof terminated) return false;
    put_bytes(terminated, text);
    for (size_t i = 0; !rest && i < (may_be_partial ? COUNT_OF(FORMATS) : 1); i++) {
        parts = (struct tm){.tm_mday = 1};
        rest = strptime(terminated, FORMATS[i], &parts);
    }
    if (!rest) return false;
    double fraction = *rest == '.' ? strtod(rest, &rest) : 0;
    if (*rest || !may_be_partial) rest = strptime(rest, "%z", &zone);
    *seconds = (double)(timegm(&parts) - zone.tm_gmtoff) + fraction;
    return rest == terminated + text.len && fraction < 1;
}
