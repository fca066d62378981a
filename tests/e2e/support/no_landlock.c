/* Preloaded into a server, so that the kernel seems to it to have no Landlock. */
#include <errno.h>
#include <seccomp.h>
#include <stdlib.h>

__attribute__((constructor)) static void hide_landlock(void) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset), 0) != 0 ||
        seccomp_load(filter) != 0)
        abort();
    seccomp_release(filter);
}
