/* The URL by which a client on this machine reaches a listening address. A wildcard becomes loopback. */
#pragma once

#include <sys/socket.h>

#include "base/arena.h"
#include "http/tls.h"

#define DEFAULT_LISTEN "127.0.0.1:9324"

const char *endpoint_of_address(struct arena *a, const struct sockaddr *address);
/* The same for HOST:PORT or [IPV6]:PORT. NULL if it is neither. */
const char *endpoint_of_listen(struct arena *a, const char *listen);
/* The HOST:PORT of such a URL. */
const char *endpoint_authority(const char *endpoint);
/* Its https form, with a host that the certificate is valid for. `public_url` may be NULL. */
const char *endpoint_under_tls(struct arena *a, const char *endpoint, const struct tls *tls,
                               const char *public_url);
