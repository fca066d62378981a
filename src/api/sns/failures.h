/* Deliveries that failed. Amazon drops these in silence; here each is counted and logged, and its
 * subscription keeps the latest reason. Safe on any thread; add and free take catalog_lock. */
#pragma once

#include "api/api.h"
#include "api/sns/documents.h"

enum failure_fate { FATE_RETRIED, FATE_DROPPED, FATE_DEAD_LETTERED, FATE_DEAD_LETTER_REFUSED };

struct failure_record {
    int64_t failed, dead_lettered, latest_wall_ms;
    struct slice latest_reason; /* absent if none has failed */
};

struct failures;

struct failures *failures_new(struct api *api);
void failures_free(struct failures *failures);

/* `reason` is whole sentences. */
void failures_add(struct failures *failures, const struct subscription *s, struct slice reason,
                  enum failure_fate fate);
struct failure_record failures_of(struct failures *failures, struct arena *a, const struct subscription *s);
void failures_forget(struct failures *failures, const struct subscription *s);
