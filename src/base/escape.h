/* Copies text while replacing some of its ASCII characters, as JSON, XML and log lines each need. */
#pragma once

#include "base/buffer.h"

struct escape {
    char text[7];
    uint8_t len;
};

#define ESCAPE(literal) \
    { literal, sizeof(literal) - 1 }

struct escapes {
    /* The characters from 0x20 up that have a replacement. Unused places are 0. */
    char printable[4];
    /* For those and for control characters. One left out is copied as it is. */
    struct escape replacements[128];
};

void escape_write(struct buffer *out, struct slice text, const struct escapes *escapes);
