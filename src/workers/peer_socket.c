#include "workers/peer_socket.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <unistd.h>

/* Returns 0 or an errno. */
static int ask_kernel(struct inet_diag_sockid id, ino_t *inode) {
    struct {
        struct nlmsghdr head;
        struct inet_diag_req_v2 body;
    } question = {{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST}, {AF_INET, IPPROTO_TCP, .id = id}};
    struct {
        struct nlmsghdr head;
        union {
            struct inet_diag_msg found;
            struct nlmsgerr failure;
        };
    } answer = {0};
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0) return errno;
    bool answered = send(kernel, &question, sizeof question, 0) > 0 &&
                    recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) > 0;
    int failure = !answered ? errno : answer.head.nlmsg_type == NLMSG_ERROR ? -answer.failure.error : 0;
    close(kernel);
    if (!failure) *inode = answer.found.idiag_inode;
    return failure;
}

bool peer_socket(int fd, ino_t *inode, struct error *error) {
    struct sockaddr_in ours = {0}, theirs = {0};
    socklen_t size = sizeof ours;
    *inode = 0;
    if (getsockname(fd, &ours, &size) != 0 || getpeername(fd, &theirs, &size) != 0) return true;
    struct inet_diag_sockid id = {theirs.sin_port,
                                  ours.sin_port,
                                  {theirs.sin_addr.s_addr},
                                  {ours.sin_addr.s_addr},
                                  .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    int failure = ask_kernel(id, inode);
    return !failure || refuse(error, &ERROR_UNAVAILABLE,
                              "The kernel's sock_diag does not say whose it is: %s.", strerror(failure));
}
