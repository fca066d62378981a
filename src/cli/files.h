/* Small files and their paths, for start-up and the commands. Messages name the path and the cause. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/file_write.h"

/* For a failure that is shown to whoever runs the command, never to a client. */
#define complain(error, ...) refuse(error, &ERROR_INTERNAL, __VA_ARGS__)

/* The suffix under which file_replace writes before it renames. */
#define FILE_DRAFT_SUFFIX ".new"

/* With links resolved if it exists, so that two spellings of one path compare equal. */
const char *path_absolute(struct arena *a, const char *path);
bool path_is_missing(const char *path);

/* Stays open until `a` is freed; if created, has mode 0600. -1 with errno set on failure. */
int file_open(struct arena *a, const char *path, int flags);
/* Also reads pipes. A file over `max_len` is refused. The contents are followed by a NUL. */
MUST_USE bool file_read(struct arena *a, const char *path, size_t max_len, struct slice *contents,
                        struct error *error);
/* The same for one that is open, such as standard input: /dev/stdin does not open if that is a socket. */
MUST_USE bool file_read_rest(struct arena *a, int fd, const char *name, size_t max_len,
                             struct slice *contents, struct error *error);
/* Mode 0600. After a crash the file is the old one or the new one; after success, the new one. */
MUST_USE bool file_replace(const char *path, struct slice contents, struct error *error);
/* Both are durable on success. */
MUST_USE bool file_create(const char *path, struct error *error); /* an empty one */
MUST_USE bool file_rename(const char *from, const char *to, struct error *error);

/* Makes what is missing of an absolute path, durably and with mode 0700. */
MUST_USE bool directory_make(const char *path, struct error *error);
/* The names in a directory, without "." and "..", sorted, and ending with NULL. NULL on failure. */
const char **directory_list(struct arena *a, const char *path, struct error *error);
