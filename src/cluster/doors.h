/* Getting a request to a shard's owner: this node, or another over HTTP. While the shard has none, the
 * request waits briefly. It goes to a second owner only if the first is known to have done nothing with it.
 */
#pragma once

#include "base/list.h"
#include "cluster/node.h"
#include "http/client.h"

struct visit;

/* After `serve` has returned true, and after `relay` or `fail`, the doors have done with the visit. */
struct visit_kind {
    bool (*serve)(struct visit *); /* false if this node cannot at present */
    /* The request for another node. It needs the method, path, query, headers, body and client, and an
     * arena that the visit lives in. With a `delivery_budget`, a large reply may wait for room. */
    const struct http_exchange *(*request)(struct visit *);
    /* If set, makes the body once the request has its voucher. */
    struct slice (*body)(struct visit *, struct arena *);
    void (*relay)(struct visit *); /* the owner's reply is in the transfer */
    void (*fail)(struct visit *, const char *reason);
};

struct visit {
    const struct visit_kind *kind;
    uint32_t shard;
    bool from_node;    /* then it goes no further, so it never circles between nodes that disagree */
    bool to_any_shard; /* then the doors choose `shard`, anew at each try */

    struct slice voucher; /* that it was last sent with */
    struct http_transfer transfer;

    /* The doors' own. */
    struct door *door;
    struct arena arena; /* of the latest try */
    struct link link;
    struct list *list; /* that it is in, if any */
    int64_t held_until_ms;
    int64_t grace_until_ms; /* 0 while it is with an owner that may take as long as it likes */
    uint64_t epoch;         /* of the owner that it went to */
    const char *owner_url;
    const char *trouble;
};

/* There is one on each loop. */
struct doors;

/* These three are for a thread that is not one of the loops. */

struct doors *doors_new(struct node *node, struct loop *const *loops, size_t loop_count);
/* What is still waiting or forwarded in a moment from now fails. */
void doors_drain(struct doors *doors);
/* Once no visit is under way. */
void doors_free(struct doors *doors);

/* On the executor's thread, which must be one of the loops. The visit may end before this returns. */
void visit_begin(struct doors *doors, struct executor *executor, struct visit *v);
/* Ends one that is under way, with no call of its kind's. Closing the connection ends a long poll at the
 * owner.
 */
void visit_cancel(struct visit *v);

/* Whether a header is about one connection, and so is not passed on. */
bool header_is_for_one_hop(struct slice name);
