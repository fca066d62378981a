/* Who gets a message and in what form. Planning changes nothing, so it can be done again. */
#pragma once

#include "api/sns/fan_out.h"
#include "api/sns/routes.h"
#include "broker/messages.h"

/* One text of a publication. There are several only under MessageStructure=json. It outlasts the plans. */
struct rendition {
    struct notification notification; /* with its signature, once it is signed */
    bool needs_signature, is_parsed;
    const struct value *body; /* as filters see it; NULL unless it is a JSON object */
    struct rendition *next;
};

/* What the plans of one request share. */
struct planner {
    struct request *request;
    const struct routes *routes;
    struct consent *consents; /* for each route, found out on first need */
    struct buffer sends;      /* of struct send: those of all plans so far */
};

/* A delivery that no queue took, or only the dead-letter queue. */
struct mishap {
    const struct subscription *subscription;
    struct slice reason;
    enum failure_fate fate;
    struct mishap *next;
};

enum filtered { BY_ATTRIBUTES, BY_BODY, FOR_NO_ATTRIBUTES, FOR_BAD_ATTRIBUTES, FOR_BAD_BODY, FILTER_REASONS };

struct plan {
    size_t first_send, send_count;
    bool lacks_signature; /* then it has no sends: sign the renditions that need it, and plan again */
    size_t delivered, filtered[FILTER_REASONS];
    struct mishap *mishaps;
};

void planner_init(struct planner *planner, struct request *r);
/* `gate`, unless it is NULL, is the plan's first send. */
struct plan plan_publication(struct planner *planner, struct publication *p, const struct send *gate);
