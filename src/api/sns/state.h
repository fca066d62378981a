/* What the service keeps while it runs. */
#pragma once

#include <pthread.h>

#include "api/sns/failures.h"
#include "api/sns/signer.h"
#include "api/sns/sns.h"

enum { FIFO_TURNS = 16 };

struct sns {
    struct api *api;
    struct broker *broker;
    const struct surroundings *surroundings;
    struct signer *signer;
    struct failures *failures;
    struct pusher *pusher;
    /* Publishes to a FIFO topic take turns by its id, so that their numbers and every queue agree on the
     * order. */
    pthread_mutex_t fifo_turns[FIFO_TURNS];
};

/* NULL before the service starts, as while the config file is applied. */
static inline struct sns *sns_of(const struct request *r) { return service_state(r->api, &SNS_SERVICE); }

void *sns_start(struct api *api, const struct surroundings *surroundings, struct error *error);
void sns_stop(void *state);
