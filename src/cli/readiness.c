#include "cli/readiness.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"

void readiness_report(const char *state) {
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {AF_UNIX};
    size_t len = path ? strlen(path) : 0;
    if (len == 0 || len >= sizeof address.sun_path) return;
    memcpy(address.sun_path, path, len + 1);
    if (*path == '@') address.sun_path[0] = '\0';

    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + len;
    if (sendto(fd, state, strlen(state), 0, (const struct sockaddr *)&address, size) < 0)
        log_warning("Cannot report to systemd at %s: %s.", path, strerror(errno));
    if (fd >= 0) close(fd);
}
