/* The broker's state, shared by the files of this folder and by nothing else.
 * Unless it says otherwise, everything here is used under the broker's lock. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/latency.h"
#include "broker/dedup_index.h"
#include "broker/messages.h"
#include "broker/move_task.h"
#include "broker/record.h"
#include "broker/shards.h"
#include "journal/journal.h"
#include "queue/queue.h"

enum {
    SLICE = 1024, /* the most messages that one hold of the lock expires, frees, shows or moves */
    QUEUE_NAME_MAX = 80,
    DEDUP_WINDOW_MS = 5 * 60 * 1000,
    /* The most that a record takes in the journal, beside its payload and any text but a queue's name. */
    RECORD_BYTES_MAX = JOURNAL_RECORD_OVERHEAD + RECORD_FIELDS_BYTES_MAX + QUEUE_NAME_MAX,
    RETRY_MS = 1000, /* for background work that found the disk full */
};

#define NEVER INT64_MAX
/* A new broker's time, which leaves room for messages from other shards that are older than it is. */
#define FIRST_MS (INT64_C(90) * 24 * 3600 * 1000)

/* Something live, other than a message, that the journal must keep from `position` on until it is carried
 * forward. */
struct pin {
    uint64_t position, serial; /* 0 while not pinned */
    uint32_t bytes;
    /* A record from which replay rebuilds the thing. Its text may lie in `scratch`. */
    struct record (*describe)(const struct pin *, struct buffer *scratch);
};

/* A set of messages. A queue has one at a time; during replay one may come before its queue's document. */
struct store {
    struct table_link link;
    uint64_t id;
    struct queue messages;
    struct live_queue *owner;
    struct link of_broker;
    bool is_blob;  /* and so in blob_stores, not all_stores */
    bool internal; /* a hidden queue's or a blob's, so that its contents are not SQS messages */
    bool orphaned; /* dropped because replay found no queue for it */
};

/* What the watcher of activity has yet to hear of a queue. */
struct unreported {
    struct queue_traffic taken; /* the totals that it last heard */
    uint32_t smallest, largest;
    struct link link;
    bool is_listed;
};

/* How much of a queue's slices this hold of the lock has used, however many calls and long polls it serves.
 */
struct slices_spent {
    size_t expiring, advancing, passing_over;
};

struct live_queue {
    struct table_link link;
    const struct document *document;
    const struct queue_settings *settings;
    uint64_t catalog_version; /* at its last change */
    struct store *store;
    bool is_remote; /* another shard's: `store` is the outbox for that one, and nothing below is used */
    struct list polls;
    struct queue_traffic traffic;
    struct unreported activity;
    uint64_t expiries_logged;
    int64_t next_log_ms, due_ms;
    int64_t last_receive_ms; /* 0 if there has been none since the start */
    struct link touched;
    struct slices_spent spent;       /* all zeroes unless it is touched */
    bool is_touched, may_be_watched; /* see backlog.h */
};

/* The key for the payloads sealed in one run of the server, which have the stamps from `first_stamp` on. */
struct epoch {
    struct pin pin;
    uint64_t first_stamp;
    uint8_t salt[KEY_LEN], key[KEY_LEN];
};

/* The id of the outbox for a shard, and of the watermark for what comes from it. */
static inline uint64_t lane_id(uint32_t shard, enum lane lane) { return 1 + (uint64_t)shard * LANES + lane; }
static inline bool is_lane_id(uint64_t id) { return id >= 1 && id <= lane_id(SHARDS_MAX - 1, LANES - 1); }

struct watermark {
    struct pin pin;
    uint64_t lane, sequence;
};

struct broker {
    /* Fixed once open. */
    struct journal *journal;
    struct replica *replica;
    struct sharding sharding;
    uint32_t segment_bytes;
    const struct clock *clock;
    int64_t steady_to_now_ms;
    struct broker_runner *runner;
    struct hmac_key data_key;
    uint8_t catalog_key[KEY_LEN], hash_key[KEY_LEN], receipt_key[KEY_LEN], id_key[KEY_LEN];
    struct ordered epochs; /* by first_stamp */
    struct epoch *own_epoch;

    _Atomic uint64_t next_stamp, catalog_version;
    pthread_mutex_t catalog_writer; /* taken before `lock` */

    struct {
        pthread_mutex_t syncing; /* held for a whole sync, and taken before `lock` */
        bool failed;             /* under `syncing` */
        pthread_mutex_t guard;   /* of `waits` */
        struct list waits;
        _Atomic size_t wait_count;
        struct latency latency; /* of the syncs that wrote something */
    } commit;

    struct {
        uint64_t freed_bytes, wake_at_freed_bytes;
        uint64_t open_segment; /* these three are the reclaiming thread's own */
        int64_t shed_at_ms, rest_until_ms;
    } reclaim;

    struct {
        uint64_t rotation_end;               /* 0 between rotations */
        uint64_t live_bytes_before, appends; /* at the rotation's start, and since */
        int64_t stubborn_garbage;
        uint64_t ration_bytes, rationed_bytes; /* for each segment of the rotation, and for all that remain */
        uint64_t growth, growth_mark, later_growth; /* not yet carried: from before the mark, and after */
        bool drain_refused;
        uint64_t refused_limit;
        struct list waits;
        int64_t retry_ms;
    } shortage;

    pthread_mutex_t lock;
    int64_t now_ms; /* read as the lock was taken */
    struct record recorded_clock;
    uint64_t next_sequence;
    uint64_t lowest_stamp; /* that replay met */
    struct buffer encoded;

    struct table documents;
    struct ordered documents_by_name;
    struct built_index *indexes;
    struct table queues, stores, source_names;
    struct arena source_name_memory;
    struct list all_stores, blob_stores, dropped_stores, touched_queues;
    struct queue_memory queue_memory;

    struct ordered pins;                /* by position */
    struct ordered messages_by_payload; /* all of them */
    uint64_t live_bytes, pin_serial;

    struct {
        struct dedup_chunk **chunks; /* a ring, in which chunk N is at N % capacity */
        uint64_t first, end, capacity;
        int64_t lead_ms; /* of the windows' time over the broker's */
        struct dedup_index index;
    } dedup;

    struct {
        void (*on_active)(void *);
        void *context;
        struct list active, deleted;
        _Atomic size_t count; /* of both lists */
    } watch;
    struct list backlog_watches;

    struct {
        struct list stores;
        _Atomic uint64_t latest[SHARDS_MAX * LANES];
        void (*on_parcel)(void *context, uint32_t shard, enum lane lane);
        void *context;
    } outboxes;
    struct watermark watermarks[SHARDS_MAX * LANES]; /* they change only under the catalog's lock too */

    struct {
        int64_t due_ms; /* 0 while the last write needs no mark */
        uint64_t end_seen;
    } mark;

    struct table attempts;
    struct list attempts_by_age;

    struct ordered queue_timers, poll_timers;
    uint64_t poll_serial, recheck_version;
    int64_t moves_due_ms, tick_due_ms;
    move_guard *move_guard; /* under catalog_lock */
    void *move_guard_context;
    bool no_waiting;
};

/* broker.c */

void broker_lock(struct broker *b);
/* First serves the long polls of the queues that were touched, so that they share the change's sync. */
void broker_unlock(struct broker *b);
void broker_wake(struct broker *b, enum broker_chore chore); /* needs no lock */

/* Each shard has every Nth sequence, so that no two make the same MessageId. */
static inline void use_sequences_to(struct broker *b, uint64_t last) {
    if (last < b->next_sequence) return;
    uint64_t count = b->sharding.count;
    b->next_sequence = last + 1 + (count > 1 ? (b->sharding.index + count - (last + 1) % count) % count : 0);
}

/* apply.c: the only way in which durable state changes. */

/* Makes room for one atomic group of records; false if space is short. */
MUST_USE bool begin_records(struct broker *b, size_t bytes, enum journal_need need);
/* The same, but the group always starts with the clock and the counter. */
MUST_USE bool begin_records_with_clock(struct broker *b, size_t bytes, enum journal_need need);
/* Only writes: for a copy of what is already so. */
struct journal_record write_record(struct broker *b, const struct record *record, struct slice payload);
/* Writes and applies. */
struct journal_record add_record(struct broker *b, const struct record *record, struct slice payload);
/* A group of one small record, which may use the space kept for draining. */
MUST_USE bool add_lone_record(struct broker *b, const struct record *record);
bool replay_record(void *broker, const struct journal_record *stored, struct error *error);

/* store.c */

struct store *store_find(const struct broker *b, uint64_t id);
static inline struct store *store_of(const struct message *m) {
    return CONTAINER_OF(message_queue(m), struct store, messages);
}
struct store *store_ensure(struct broker *b, uint64_t id, bool fifo);
/* Its messages are gone at once; their memory follows in slices. */
void store_drop(struct broker *b, struct store *store);
/* True if more remains. */
bool free_dropped_messages(struct broker *b, size_t limit);
/* A RECORD_MESSAGE that holds all but the payload. */
struct record describe_message(const struct message *m);
/* A RECORD_VISIBILITY that changes nothing, to be filled in. */
struct record describe_visibility(const struct message *m);
/* A RECORD_MOVE to the back of another queue, as a message with no history. */
struct record describe_move(struct broker *b, const struct message *m, const struct live_queue *to);
void apply_message(struct broker *b, const struct record *record, const struct journal_record *stored);
void apply_visibility(struct broker *b, const struct record *record);
void apply_remove(struct broker *b, const struct record *record);
void apply_move(struct broker *b, const struct record *record);
void apply_delay(struct broker *b, const struct record *record);

/* live_queue.c */

/* The queue that a document, perhaps a stale one, stands for; NULL if it was deleted. */
struct live_queue *live_queue_of(const struct broker *b, const struct document *document);
struct live_queue *live_queue_named(const struct broker *b, struct slice name);
/* The same for a queue that is only to get messages, and so may be another shard's. */
struct live_queue *destination_by_id(const struct broker *b, uint64_t id);
struct live_queue *destination_of(const struct broker *b, const struct document *document);
struct live_queue *destination_named(const struct broker *b, struct slice name);
/* Either may be NULL. */
void queue_document_replaced(struct broker *b, const struct document *before, const struct document *after);
/* Marks a queue whose polls or timer may need attention before the lock is released. */
void touch_queue(struct broker *b, struct live_queue *q);
/* Brings a queue up to the present, by a slice at most: shows what is due and expires what is old. */
void catch_up(struct broker *b, struct live_queue *q);
bool has_expired(const struct broker *b, const struct live_queue *q, const struct message *m);
MUST_USE bool expire_message(struct broker *b, struct live_queue *q, const struct message *m);

/* activity.c */

bool is_watched(const struct broker *b, const struct live_queue *q);
void note_activity(struct broker *b, struct live_queue *q); /* touching a queue does this too */
void note_sent(struct live_queue *q, uint32_t bytes);
void note_deletion(struct broker *b, struct live_queue *q);
enum { POISON_RECEIVES = 3 };
bool is_poison(const struct message *m);

/* backlog.c */

void tell_backlog_watches(struct broker *b, struct live_queue *q);
void end_backlog_watches(struct broker *b);

/* tick.c */

void schedule_queue(struct broker *b, struct live_queue *q);
void unschedule_queue(struct broker *b, struct live_queue *q);
void tick_by(struct broker *b, int64_t due_ms);
/* Sees to it that what was just written is marked as synced, if no other write follows soon. */
void mark_once_quiet(struct broker *b);
int64_t tick(struct broker *b); /* takes the lock itself */

/* receive.c */

void serve_polls(struct broker *b, struct live_queue *q);
void end_polls(struct broker *b, struct live_queue *q, enum broker_status status);
/* Ends those whose time is up, and returns when the next is. */
int64_t end_overdue_polls(struct broker *b);

/* catalog.c */

struct stored_document; /* see document.h */
const struct document *document_find(const struct broker *b, const char *kind, struct slice name);
/* Writes and applies a prepared document, which it takes. Leaves the catalog's version as it is. */
void add_document_record(struct broker *b, struct stored_document *prepared);
MUST_USE bool replay_document(struct broker *b, const struct record *record, uint64_t position);
void free_documents(struct broker *b);

/* catalog_commit.c */

/* Under the catalog's lock alone. Commits the content of a parcel from the home shard along with `mark`. */
MUST_USE bool commit_shared_changes(struct broker *b, struct slice changes, const struct record *mark,
                                    struct error *error);

/* send.c */

/* Takes the lock itself. broker_send, with one more record in its append unless that is NULL. */
MUST_USE enum broker_status send_and_record(struct broker *b, struct arena *scratch, struct send *sends,
                                            size_t count, const struct record *last);

/* outbox.c */

struct store *outbox_of(struct broker *b, uint32_t shard, enum lane lane);
void note_parcel(struct broker *b, const struct store *outbox, uint64_t sequence);
/* Into each LANE_CATALOG. Takes the payload's bytes, and RECORD_BYTES_MAX for each shard. */
void post_to_all_shards(struct broker *b, struct slice sealed, uint64_t stamp);

/* inbox.c */

MUST_USE bool apply_watermark(struct broker *b, const struct record *record, uint64_t position);
void free_watermarks(struct broker *b);
uint64_t watermark_of(const struct broker *b, uint32_t shard, enum lane lane);
/* Takes the lock itself. Enqueues parcels that were meant for an earlier shard, and moves no watermark. */
MUST_USE bool inbox_inherit(struct broker *b, struct arena *scratch, uint32_t from_shard,
                            const struct parcel *parcels, size_t count, struct error *error);

/* audit.c */

struct audit;
void report_unreadable_message(struct broker *b, struct audit *audit, const struct message *m);
/* A new queue that has this store. */
struct change queue_for_orphans(struct broker *b, struct arena *a, const struct store *store);

/* blob.c */

/* NULL unless the blob is kept. */
const struct document *blob_mark(const struct broker *b, uint64_t id);
/* After replay, for a store that no queue owns. False unless it is a kept blob's. */
bool blob_recover(struct broker *b, struct store *store);
void blob_mark_deleted(struct broker *b, struct slice name);

/* sealing.c. All but the first two need no lock. */

MUST_USE bool apply_epoch(struct broker *b, const struct record *record, uint64_t position);
/* Before the first sealed payload of this run is written. Takes at most RECORD_BYTES_MAX. */
void record_own_epoch(struct broker *b);
void start_own_epoch(struct broker *b, const uint8_t salt[KEY_LEN]);
struct slice seal_payload(struct broker *b, struct arena *a, struct slice content, uint64_t *stamp);
/* `out` may be sealed.ptr. */
MUST_USE bool open_payload(const struct broker *b, uint64_t stamp, struct slice sealed, char *out);
void free_epochs(struct broker *b);

/* deduplication.c */

struct dedup_key {
    uint64_t hash;
    uint32_t rest;
};

/* The time by which windows are measured. It also counts all the time that the server was stopped. */
int64_t dedup_now_ms(const struct broker *b);
/* The sequence of the message that was sent with this key inside the window, or 0. */
uint64_t dedup_find(const struct broker *b, struct dedup_key key);
void dedup_remember(struct broker *b, struct dedup_key key, uint64_t sequence, int64_t sent_ms,
                    uint64_t position);
MUST_USE bool apply_deduplication(struct broker *b, const struct record *record, uint64_t position);
/* Makes those in a RECORD_DEDUPLICATION's text lapse at least this much later. */
void dedup_shift_entries(char *text, size_t len, int64_t by_ms);
/* Frees some of what has lapsed, and returns when more will have. */
int64_t dedup_expire(struct broker *b);
void dedup_free(struct broker *b);

/* attempt.c */

struct attempt {
    struct pin pin;
    struct table_link link;
    struct link by_age;
    int64_t received_ms, visible_at_ms;
    size_t count;
    uint64_t sequences[];
};

const struct attempt *attempt_find(const struct broker *b, uint64_t key);
/* Takes at most RECORD_BYTES_MAX. */
void attempt_record(struct broker *b, uint64_t key, const struct delivery *deliveries, size_t count,
                    int64_t received_ms, int64_t visible_at_ms);
MUST_USE bool apply_attempt(struct broker *b, const struct record *record, uint64_t position);
/* As dedup_expire, for what has lapsed by `now_ms`. */
int64_t attempts_expire(struct broker *b, int64_t now_ms);

/* reclaim.c */

/* Pins, or moves the pin. */
void pin_at(struct broker *b, struct pin *pin, uint64_t position, size_t text_bytes);
void unpin(struct broker *b, struct pin *pin);
void track_payload(struct broker *b, struct message *m);
void untrack_payload(struct broker *b, struct message *m);
int64_t maintain(struct broker *b); /* takes the lock itself */

/* shortage.c */

/* journal_begin, for the broker's own records. */
MUST_USE bool take_room(struct broker *b, size_t bytes, enum journal_need need);
/* Before each record is applied. */
void note_growth(struct broker *b, const struct record *record, uint32_t payload_len);
/* journal_usage, with the room kept for growth brought up to date. */
struct journal_usage weigh_space(struct broker *b);
bool is_rotating(struct broker *b, const struct journal_usage *usage, int64_t garbage);
/* Returns the milliseconds until it is due again, or BROKER_IDLE. */
int64_t release_room_waits(struct broker *b);

/* These take the locks they need. */

int64_t run_move_tasks(struct broker *b); /* move_task.c; returns when to run again */
bool sync_now(struct broker *b);          /* commit.c; blocks */

#define MOVE_TASKS_KIND "move-tasks"
