/* What a service is made of: a table of actions, each a shape, a resource and a handler. */
#pragma once

#include "api/api.h"
#include "base/latency.h"
#include "broker/catalog.h"
#include "wire/shape.h"

/* One call, as its handler sees it. Lives in its arena. */
struct request {
    struct api *api;
    const struct api_options *server;
    struct broker *broker;
    const struct action *action;
    const struct call *call;
    struct arena *arena;
    struct error *error;
    const struct service *service;
    struct value *input;      /* fitted to the action's shape */
    struct value *output;     /* an empty object to fill; NULL for an action with no result */
    uint64_t catalog_version; /* read before any document was */

    /* Set by the action's `locate`. */
    struct slice resource_name;
    const struct document *resource;    /* NULL if there is none of that name */
    const struct document *governed_by; /* if another's policy and tags apply, as a subscription's topic's */

    /* A handler's own. `state` outlasts request_restart. */
    void *state;
    void (*on_abandoned)(struct request *); /* if set, runs when the caller leaves before it has the result */
    uint64_t position;                      /* what the reply must await, if less than all so far will do */
};

/* A copy of the located resource's value, to edit and then save. */
static inline struct value *edit_resource(struct request *r) {
    return value_copy(r->arena, r->resource->value);
}

/* For a listing's list of names or types: an empty one lets everything through. */
static inline bool is_wanted_by(const struct value *list, struct slice text) {
    return !value_count(list) || value_lists_text(list, text);
}

/* What an action acts on. */
struct resource_type {
    /* Reads the resource's name from the input and looks it up. Fails only if the input names none properly.
     * NULL if there is nothing to look up, as for a listing.
     */
    bool (*locate)(struct request *r);
    /* Fails the request because the resource does not exist. NULL if the action runs anyway, as one that
     * creates does. */
    bool (*missing)(struct request *r);
    /* The ARN that policies know the located resource by, whether or not it exists. Make it from the name
     * that was looked up, not from the caller's text. NULL stands for "*". */
    struct slice (*arn)(const struct request *r);
    /* Adds the service's own condition keys, such as sns:Protocol, as text. May be NULL. */
    void (*condition_keys)(const struct request *r, struct value *keys);
    /* For a queue: its name, from input that is not yet fitted. In a cluster the action runs on that queue's
     * shard, unless it edits the catalog. All others run on the home shard. */
    struct slice (*queue_name)(const struct call *call);
};

enum action_flags {
    ACTION_NO_RESULT = 1,
    ACTION_EDITS_CATALOG = 2, /* runs under catalog_lock, from `locate` on */
    ACTION_DEFERRED = 4,      /* a handler that returns true ends the request itself, at once or later */
    ACTION_REPAIRS = 8,       /* root needs it to read or mend a resource's policy, so no Deny stops root */
    ACTION_ANY_CALLER = 16,   /* needs a valid key but no permission */
    ACTION_INTERNAL = 32,     /* for IDENTITY_SERVER alone */
    ACTION_AUDITED = 64,  /* changes settings outside the catalog; edits of the catalog are audited anyway */
    ACTION_DRAINS = 128,  /* frees space, so on a full disk it waits for room and runs again */
    ACTION_BY_LINK = 256, /* also for IDENTITY_NOBODY, whose token the handler checks */
    ACTION_LONG_POLL = 512,           /* a caller who leaves gets an empty result */
    ACTION_EDITS_OWN_SHARD = 1024,    /* what it edits is kept only on its queue's shard */
    ACTION_CONCERNS_ONE_SHARD = 2048, /* every shard gets its edit, but only its queue's acts on it */
};

struct action {
    const char *name;
    bool (*handle)(struct request *r); /* false with r->error set */
    const struct field *input;
    const char *permission; /* "SendMessage"; with a prefix only if it is another service's */
    const struct resource_type *resource;
    unsigned flags;
};

/* How a service's permissions and denials are written. All zeroes will do for most. */
struct service_access {
    const char *prefix;              /* of its permissions, if not its wire name: "cloudwatch" */
    const struct error_kind *denied; /* if not ERROR_ACCESS_DENIED */
    const char *prefix_shown;        /* in a denial, if it differs: "SNS" */
    bool shown_in_lower_case;
};

struct service {
    struct service_wire wire;
    const struct action *actions; /* ends with {0}; the busiest come first */

    /* For a service that acts by itself. Services start in the order of their table, and stop in reverse.
     * `start` returns its state, or NULL on failure. Both may block; `stop` leaves no call or handle behind.
     */
    void *(*start)(struct api *api, const struct surroundings *surroundings, struct error *error);
    void (*stop)(void *state);

    struct service_access access;
    /* Before the server stops taking requests: lets child processes finish, which may still call it. May
     * block, for seconds. */
    void (*drain)(void *state);
    bool on_every_shard; /* else it starts only on a cluster's home shard */
    /* If set, sees each request that succeeded, once its result is durable. */
    void (*succeeded)(const struct request *r);
};

/* NULL past the last. */
const struct service *api_service(size_t index);
/* NULL if there is none. Sets *service if there is one of that name. */
const struct action *api_find_action(const struct call *call, const struct service **service);
/* An action's calls since the server started. */
struct action_record {
    struct latency latency;
    _Atomic uint64_t failures[2]; /* the caller's, and the server's */
};

struct action_record *api_action_record(const struct api *api, const struct service *service,
                                        const struct action *action);

/* What the service's `start` returned; NULL if it has not started. */
void *service_state(const struct api *api, const struct service *service);
const struct api_options *api_options(const struct api *api);
/* All zeroes if it has not started. */
const struct surroundings *api_surroundings(const struct api *api);

/* For ACTION_DEFERRED, on the call's thread. */

/* Ends the request: with r->error if that is set, else with r->output. */
void request_finish(struct request *r);
/* Runs the request again from `locate`, with an empty output. That is so even if its caller has left,
 * since one that only ended its side of the connection still reads the reply. */
void request_restart(struct request *r);
