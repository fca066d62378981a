#include "api/sns/state.h"

#include "api/sns/pusher.h"

void *sns_start(struct api *api, const struct surroundings *surroundings, UNUSED struct error *error) {
    struct broker *b = api_options(api)->broker;
    struct sns *sns = NEW(struct sns);
    *sns = (struct sns){api, b, surroundings, signer_new(b), failures_new(api)};
    for (size_t i = 0; i < FIFO_TURNS; i++) pthread_mutex_init(&sns->fifo_turns[i], NULL);
    pusher_start(sns);
    return sns;
}

void sns_stop(void *state) {
    struct sns *sns = state;
    pusher_stop(sns->pusher);
    for (size_t i = 0; i < FIFO_TURNS; i++) pthread_mutex_destroy(&sns->fifo_turns[i]);
    failures_free(sns->failures);
    signer_free(sns->signer);
    free(sns);
}
