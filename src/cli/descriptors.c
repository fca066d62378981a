#include "cli/descriptors.h"

#include <sys/resource.h>

#include "http/limits.h"
#include "journal/descriptor_reserve.h"
#include "journal/open_files.h"

enum {
    /* Listeners, the history, clients that are being refused, and a few children and outgoing calls. */
    FOR_THE_REST = 128,
    /* libuv takes five and io_uring one, and libuv four for each of the two threads that compute for the
       loop. */
    PER_LOOP = 6 + 2 * 4,
    /* The four are its directory and the files being written. */
    PER_JOURNAL = OPEN_FILES_KEPT + DESCRIPTORS_RESERVED + 4,
    CONNECTIONS_MIN = 32,
};

bool descriptors_for_connections(struct descriptor_needs needs, size_t *connections, struct error *error) {
    size_t kept = FOR_THE_REST + needs.loops * PER_LOOP + needs.journals * PER_JOURNAL;
    /* Each shard, and the history, has a connection to each NATS server. */
    for (struct slice rest = slice_of(needs.nats_urls), url; slice_next(&rest, ',', &url);)
        kept += needs.journals + 1;
    /* A request that a node forwards takes a second one. */
    size_t each = needs.nats_urls ? 2 : 1, least = kept + each * CONNECTIONS_MIN;

    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_cur < least)
        return refuse(error, &ERROR_INTERNAL,
                      "This server needs %zu open files, and the system allows it %zu. Raise the limit "
                      "(ulimit -n, or LimitNOFILE under systemd), or lower --threads.",
                      least, (size_t)files.rlim_cur);
    *connections = MIN((files.rlim_cur - kept) / each, HTTP_CONNECTIONS_MAX);
    return true;
}
