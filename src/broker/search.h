/* Looking through a queue without receiving from it, and deleting or moving what was found. */
#pragma once

#include "broker/messages.h"

enum message_state { MESSAGE_ANY_STATE, MESSAGE_AVAILABLE, MESSAGE_IN_FLIGHT, MESSAGE_DELAYED };

/* A message as it was at one moment. */
struct sighting {
    struct delivery delivery; /* with no receipt handle; its content is absent if not wanted, or damaged */
    enum message_state state;
    int64_t visible_wall_ms, received_wall_ms, expires_wall_ms; /* the first two may be 0 for none */
    uint64_t waiting;                                           /* behind a blocker */
    size_t scanned_before;                                      /* in its step */
    struct search_place {
        uint64_t visible_at_ms, sequence;
    } place; /* a search that goes on from here begins with this message */
};

struct search {
    const struct document *queue;

    /* The conditions that need no content. Zeroes match everything. */
    const uint64_t *identities; /* ascending and distinct */
    size_t identity_count;
    enum message_state state;
    struct slice group;
    bool blockers; /* only FIFO messages in flight that others wait behind, soonest to time out first */

    bool wants_content;

    /* Zeroes to begin with; each step moves them on. Messages that arrive later are left out. */
    struct search_place next;
    uint64_t end_sequence;
    bool finished;

    /* What the latest step found, in its arena. */
    struct sighting *sightings;
    size_t count, scanned;
};

/* One bounded step, which finds at most `max` messages. Blocks while it reads their content. */
MUST_USE enum broker_status broker_search(struct broker *b, struct arena *a, struct search *search,
                                          size_t max);

/* These two pass over a message that has gone, or has left the state that the search asks for. They add the
 * number that they did act on to *done, also when they fail part of the way. */

MUST_USE enum broker_status broker_discard(struct broker *b, const struct search *search,
                                           const struct sighting *sightings, size_t count, int64_t *done);
/* Makes each a new message at the back of `destination`, a queue of the same type. Also passes over those
 * in flight, which nobody else may get, and the rest of their FIFO groups, which would overtake them. */
MUST_USE enum broker_status broker_redrive(struct broker *b, const struct search *search,
                                           const struct sighting *sightings, size_t count,
                                           const struct document *destination, int64_t *done);
