/* What a server prints once it is ready. */
#pragma once

#include "cli/server.h"

/* The first line ends with the endpoint, for programs to read. The commands after it hold no secret, and
 * depend on neither the server's environment nor its working directory. */
void greeting_print(const struct server_settings *settings, const struct server_facts *facts);
