/* A process's descendants, as /proc shows them. That process is a subreaper, so none can leave. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* To begin with, set the root and leave the rest zeroes. */
struct family {
    pid_t root;
    struct buffer seen; /* every process of the machine, so that the next survey reads only the new ones */
};

void family_survey(struct family *family);
/* These four go by the last survey. */
bool family_holds_socket(const struct family *family, ino_t socket);
void family_signal(const struct family *family, int signal);
uint64_t family_threads(const struct family *family);
/* A sum over `limit` is checked again, with pages that several share counted once. */
uint64_t family_memory(const struct family *family, uint64_t limit);

/* The most that one process has held, not counting mapped files, which the kernel can take back. */
uint64_t peak_memory_of(pid_t pid);
