#include "api/sns/failures.h"

#include <pthread.h>

#include "api/sns/protocols.h"
#include "base/bytes.h"
#include "base/encoding.h"
#include "base/list.h"
#include "base/log.h"
#include "base/table.h"
#include "monitor/metrics.h"

/* A subscription that fails in the same way over and over gets a line this often, with the count. */
enum { REPEAT_LOG_INTERVAL_MS = 10 * 1000, CHANGE_LOG_INTERVAL_MS = 1000 };
/* Each saving is a change to the catalog, after which every thread looks up its keys again. */
enum { SAVE_INTERVAL_MS = 60 * 1000 };

struct entry {
    struct table_link by_id;
    struct link link;
    char id[UUID_TEXT_LEN];
    struct failure_record record;
    struct buffer reason, subscription_name;
    int64_t logged_ms, saved_ms;
    bool is_saved;
    enum failure_fate logged_fate;
    bool reason_is_logged;
};

struct failures {
    struct api *api;
    struct broker *broker;
    pthread_mutex_t lock;
    struct table by_id;
    struct list entries;
};

struct failures *failures_new(struct api *api) {
    struct failures *failures = NEW(struct failures);
    failures->api = api;
    failures->broker = api_options(api)->broker;
    pthread_mutex_init(&failures->lock, NULL);
    return failures;
}

static void remove_entry(struct failures *failures, struct entry *entry) {
    table_remove(&failures->by_id, &entry->by_id);
    list_remove(&failures->entries, &entry->link);
    buffer_free(&entry->reason);
    buffer_free(&entry->subscription_name);
    free(entry);
}

/* On a full disk the reason is only not kept past a restart. */
static void save(struct broker *b, struct slice subscription_name, struct slice reason, int64_t wall_ms) {
    struct arena a = {0};
    struct error ignored;
    catalog_lock(b);
    const struct document *subscription = catalog_get(b, &a, SUBSCRIPTION_KIND, subscription_name);
    if (subscription) {
        struct value *edited = value_copy(&a, subscription->value);
        value_set_text(&a, edited, "Failure", reason);
        value_set_int(&a, edited, "FailedAt", wall_ms);
        UNUSED bool saved = catalog_put(b, SUBSCRIPTION_KIND, subscription_name, edited, &ignored);
    }
    catalog_unlock(b);
    arena_free(&a);
}

void failures_free(struct failures *failures) {
    LIST_EACH(link, &failures->entries) {
        struct entry *entry = CONTAINER_OF(link, struct entry, link);
        if (!entry->is_saved)
            save(failures->broker, buffer_slice(&entry->subscription_name), buffer_slice(&entry->reason),
                 entry->record.latest_wall_ms);
        remove_entry(failures, entry);
    }
    table_free(&failures->by_id);
    pthread_mutex_destroy(&failures->lock);
    free(failures);
}

/* Ids are random, and no client chooses them. */
static uint64_t hash_of(const struct subscription *s) { return scramble(load_uint(s->id.ptr, 8)); }

static struct entry *find(const struct failures *failures, const struct subscription *s) {
    for (struct table_link *link = table_find(&failures->by_id, hash_of(s)); link;
         link = table_find_next(link)) {
        struct entry *entry = CONTAINER_OF(link, struct entry, by_id);
        if (slice_equal(slice_at(entry->id, UUID_TEXT_LEN), s->id)) return entry;
    }
    return NULL;
}

static struct entry *add_entry(struct failures *failures, const struct subscription *s) {
    struct entry *entry = NEW(struct entry);
    put_bytes(entry->id, slice_head(s->id, UUID_TEXT_LEN));
    buffer_add(&entry->subscription_name, s->document->name);
    table_add(&failures->by_id, &entry->by_id, hash_of(s));
    list_push(&failures->entries, &entry->link);
    return entry;
}

static void keep(struct entry *entry, struct slice reason, enum failure_fate fate, int64_t wall_ms) {
    entry->record.failed++;
    entry->record.dead_lettered += fate == FATE_DEAD_LETTERED;
    entry->record.latest_wall_ms = wall_ms;
    if (slice_equal(reason, buffer_slice(&entry->reason))) return;
    entry->reason.len = 0;
    buffer_add(&entry->reason, reason);
    entry->reason_is_logged = false;
}

static bool claim_log_line(struct entry *entry, enum failure_fate fate, int64_t now_ms) {
    int64_t interval_ms = entry->reason_is_logged && fate == entry->logged_fate ? REPEAT_LOG_INTERVAL_MS
                                                                                : CHANGE_LOG_INTERVAL_MS;
    if (entry->record.failed > 1 && now_ms - entry->logged_ms < interval_ms) return false;
    entry->logged_ms = now_ms;
    entry->logged_fate = fate;
    return entry->reason_is_logged = true;
}

static void log_failure(const struct subscription *s, struct slice reason, enum failure_fate fate,
                        int64_t count) {
    static const char *const FATES[] = {
        [FATE_RETRIED] = "It will be tried again.",
        [FATE_DROPPED] = "The message is dropped.",
        [FATE_DEAD_LETTERED] = "The message went to the dead-letter queue.",
        [FATE_DEAD_LETTER_REFUSED] = "The message is dropped.",
    };
    log_warning("topic %.*s: a delivery to %s subscription %.*s failed (%ld so far). %.*s %s",
                SLICE_ARG(s->topic_name), s->protocol->name, SLICE_ARG(s->id), count, SLICE_ARG(reason),
                FATES[fate]);
}

void failures_add(struct failures *failures, const struct subscription *s, struct slice reason,
                  enum failure_fate fate) {
    const struct measurement counts[] = {
        {METRIC_TOPIC_FAILED, 1},
        {fate == FATE_DEAD_LETTERED ? METRIC_TOPIC_REDRIVEN : METRIC_TOPIC_REDRIVE_FAILED, 1},
    };
    metrics_record(api_monitor(failures->api), s->topic_name, counts, fate >= FATE_DEAD_LETTERED ? 2 : 1);

    pthread_mutex_lock(&failures->lock);
    struct entry *entry = find(failures, s);
    if (!entry) entry = add_entry(failures, s);
    int64_t wall_ms = broker_wall_ms(failures->broker), now_ms = broker_now_ms(failures->broker);
    keep(entry, reason, fate, wall_ms);
    int64_t count = entry->record.failed;
    bool logs = claim_log_line(entry, fate, now_ms);
    bool saves = entry->is_saved = count == 1 || now_ms - entry->saved_ms >= SAVE_INTERVAL_MS;
    if (saves) entry->saved_ms = now_ms;
    pthread_mutex_unlock(&failures->lock);
    if (logs) log_failure(s, reason, fate, count);
    if (saves) save(failures->broker, s->document->name, reason, wall_ms);
}

struct failure_record failures_of(struct failures *failures, struct arena *a, const struct subscription *s) {
    struct failure_record record = {.latest_wall_ms = value_int(s->document->value, "FailedAt", 0),
                                    .latest_reason = value_text(s->document->value, "Failure")};
    pthread_mutex_lock(&failures->lock);
    const struct entry *entry = find(failures, s);
    if (entry) {
        record = entry->record;
        record.latest_reason = arena_copy(a, buffer_slice(&entry->reason));
    }
    pthread_mutex_unlock(&failures->lock);
    return record;
}

void failures_forget(struct failures *failures, const struct subscription *s) {
    pthread_mutex_lock(&failures->lock);
    struct entry *entry = find(failures, s);
    if (entry) remove_entry(failures, entry);
    pthread_mutex_unlock(&failures->lock);
}
