/* The other end of a TCP connection within this machine. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The inode of the socket that `fd`, an IPv4 one, is connected to; 0 if that has been closed. Fails if the
 * kernel cannot say. */
MUST_USE bool peer_socket(int fd, ino_t *inode, struct error *error);
