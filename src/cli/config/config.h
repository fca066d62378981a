/* The config file: resources by name, brought about through the API's own actions. */
#pragma once

#include "api/api.h"

enum { CONFIG_BYTES_MAX = 32 * MIB };

struct config;

/* Checks the syntax and the sections' names. The result lives in `a`, and borrows `path`.
 * NULL names the file, the line and the key, as every failure here does. */
const struct config *config_read(struct arena *a, const char *path, struct error *error);

/* Applies it to a copy of the server's catalog, or with no broker to an empty one, and throws that away. */
MUST_USE bool config_rehearse(const struct config *config, const struct api_options *real,
                              struct error *error);

/* `server` is what `api` was made from. Blocks until the changes are durable.
 * The whole file is rehearsed on a copy of the catalog first, so a mistake in it changes nothing. A file that
 * changes nothing there goes no further. */
MUST_USE bool config_apply(const struct config *config, struct api *api, const struct api_options *server,
                           struct error *error);
