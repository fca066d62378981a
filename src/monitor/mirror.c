#include "monitor/mirror.h"

#include <unistd.h>

#include "base/bytes.h"
#include "base/log.h"
#include "monitor/internal.h"
#include "monitor/mirrored.h"

enum { FORMAT = 1, BYTE_FIELDS = 5, WIDTH = 8, SETTLE_MS = 600, SETTLE_STEP_MS = 10 };
enum { METRICS_FILE, LOGS_FILE, FILE_COUNT };

struct mirror {
    struct arena arena;
    uint64_t id;

    /* While there is a monitor the files are its loop's, and whoever goes there holds this. */
    pthread_mutex_t lock;
    struct monitor *monitor;
    bool answering;
    uint64_t turn; /* changes when a monitor comes */
    struct database own[FILE_COUNT];
    struct mirrored files[FILE_COUNT];
    struct note next[FILE_COUNT]; /* of a talk under way */
    struct buffer rooms[FILE_COUNT];
};

static void note_write(struct buffer *out, size_t file, const struct note *n) {
    const uint64_t numbers[] = {n->asker,
                                n->source,
                                (uint64_t)n->offset,
                                (uint64_t)n->file_size,
                                n->lineage.mark,
                                (uint64_t)n->lineage.recorded_ms};
    char head[MIRROR_OVERHEAD] = {FORMAT, (char)file, (char)n->kind, (char)n->more, (char)n->astray};
    char *at = head + BYTE_FIELDS;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) at = put_uint(at, numbers[i], WIDTH);
    buffer_add(out, slice_at(head, (size_t)(at - head)));
    buffer_add(out, n->bytes);
}

static bool note_read(struct slice bytes, size_t *file, struct note *n) {
    struct reader r = {bytes};
    uint64_t format = read_uint(&r, 1);
    *file = read_uint(&r, 1);
    n->kind = (enum note_kind)read_uint(&r, 1);
    n->more = read_uint(&r, 1);
    n->astray = read_uint(&r, 1);
    n->asker = read_uint(&r, WIDTH);
    n->source = read_uint(&r, WIDTH);
    n->offset = (int64_t)read_uint(&r, WIDTH);
    n->file_size = (int64_t)read_uint(&r, WIDTH);
    n->lineage.mark = read_uint(&r, WIDTH);
    n->lineage.recorded_ms = (int64_t)read_uint(&r, WIDTH);
    n->bytes = r.rest;
    return !r.overrun && format == FORMAT && *file < FILE_COUNT;
}

/* What a single server recorded has no mark, and must not pass for empty. */
static void mark_if_brought_in(struct database *db, const char *has_rows) {
    const int64_t presumed_ms = 3600L * 1000;
    if (access(db->path, F_OK) != 0) return;
    database_begin(db);
    if (!lineage_read(db).mark && database_run(db, has_rows, NULL)) lineage_advance(db, presumed_ms);
    database_end(db, NULL);
}

struct mirror *mirror_new(const char *data_path, const struct clock *clock) {
    struct mirror *mirror = NEW(struct mirror);
    pthread_mutex_init(&mirror->lock, NULL);
    random_bytes(&mirror->id, sizeof mirror->id);
    history_place(&mirror->arena, data_path, &mirror->own[METRICS_FILE], &mirror->own[LOGS_FILE]);
    mark_if_brought_in(&mirror->own[METRICS_FILE],
                       "SELECT 1 FROM subjects UNION ALL SELECT 1 FROM alarm_events LIMIT 1");
    mark_if_brought_in(&mirror->own[LOGS_FILE], "SELECT 1 FROM groups LIMIT 1");
    for (size_t i = 0; i < FILE_COUNT; i++) {
        mirror->files[i] = (struct mirrored){&mirror->own[i], clock};
        download_clean_up(&mirror->own[i]);
    }
    return mirror;
}

void mirror_free(struct mirror *mirror) {
    for (size_t i = 0; i < FILE_COUNT; i++) {
        mirrored_close(&mirror->files[i]);
        buffer_free(&mirror->rooms[i]);
    }
    arena_free(&mirror->arena);
    free(mirror);
}

/* Changing sides. */

void mirror_lend(struct mirror *mirror, struct monitor *m) {
    pthread_mutex_lock(&mirror->lock);
    mirror->monitor = m;
    mirror->turn++;
    for (size_t i = 0; i < FILE_COUNT; i++) {
        mirrored_close(&mirror->files[i]);
        mirror->next[i] = (struct note){NOTE_NOTHING};
        mirror->files[i].db = i == METRICS_FILE ? &m->metrics : &m->logs;
        mirrored_own(&mirror->files[i]);
    }
    pthread_mutex_unlock(&mirror->lock);
}

void mirror_set_answering(struct mirror *mirror, bool answering) {
    pthread_mutex_lock(&mirror->lock);
    mirror->answering = answering;
    pthread_mutex_unlock(&mirror->lock);
}

void mirror_take_back(struct mirror *mirror) {
    pthread_mutex_lock(&mirror->lock);
    mirror->monitor = NULL;
    for (size_t i = 0; i < FILE_COUNT; i++) {
        mirrored_close(&mirror->files[i]);
        mirror->files[i].db = &mirror->own[i];
    }
    pthread_mutex_unlock(&mirror->lock);
}

/* As the owner. */

struct answering {
    struct mirror *mirror;
    size_t file, piece_bytes;
    struct note question;
    struct buffer *answer;
};

static void answer_on_loop(void *context) {
    const struct answering *job = context;
    struct mirrored *f = &job->mirror->files[job->file];
    struct buffer room = {0};
    struct note reply = mirrored_reply(f, &job->question, job->piece_bytes, &room);
    note_write(job->answer, job->file, &reply);
    buffer_free(&room);
    if (!f->replaced) return;
    f->replaced = false;
    log_info("Took %s from another node, which had more of it.", f->db->path);
    if (job->file == METRICS_FILE) live_store_anew(job->mirror->monitor);
}

bool mirror_answer(struct mirror *mirror, struct slice question, size_t piece_bytes, struct buffer *answer) {
    struct answering job = {mirror, .piece_bytes = piece_bytes, .answer = answer};
    if (!note_read(question, &job.file, &job.question)) return false;
    pthread_mutex_lock(&mirror->lock);
    bool answering = mirror->answering;
    if (answering) loop_run_and_wait(mirror->monitor->loop, answer_on_loop, &job);
    pthread_mutex_unlock(&mirror->lock);
    return answering;
}

struct settling {
    struct mirror *mirror;
    uint64_t counts[FILE_COUNT];
    bool sent;
};

static void count_transactions(void *context) {
    struct settling *job = context;
    for (size_t i = 0; i < FILE_COUNT; i++) job->counts[i] = job->mirror->files[i].trail.count;
}

static void check_sent(void *context) {
    struct settling *job = context;
    job->sent = true;
    for (size_t i = 0; i < FILE_COUNT; i++)
        job->sent &= mirrored_has_sent(&job->mirror->files[i], job->counts[i]);
}

void mirror_await_followers(struct mirror *mirror) {
    struct settling job = {mirror};
    loop_run_and_wait(mirror->monitor->loop, count_transactions, &job);
    for (int waited_ms = 0; waited_ms < SETTLE_MS; waited_ms += SETTLE_STEP_MS) {
        loop_run_and_wait(mirror->monitor->loop, check_sent, &job);
        if (job.sent) return;
        uv_sleep(SETTLE_STEP_MS);
    }
}

/* As a follower. The lock is held, except while a question is out. */

static bool follow_file(struct mirror *mirror, size_t file, struct mirror_link *link) {
    struct mirrored *f = &mirror->files[file];
    struct note *next = &mirror->next[file], heard;
    if (next->kind == NOTE_NOTHING) *next = mirrored_open_talk(f);
    if (next->kind == NOTE_NOTHING) return false;
    struct buffer question = {0}, answer = {0};
    next->asker = mirror->id;
    note_write(&question, file, next);
    *next = (struct note){NOTE_NOTHING};
    buffer_free(&mirror->rooms[file]);

    uint64_t turn = mirror->turn;
    pthread_mutex_unlock(&mirror->lock);
    bool answered = link->ask(link, buffer_slice(&question), &answer);
    pthread_mutex_lock(&mirror->lock);

    size_t about;
    if (answered && turn == mirror->turn && note_read(buffer_slice(&answer), &about, &heard) && about == file)
        *next = mirrored_reply(f, &heard, link->piece_bytes, &mirror->rooms[file]);
    buffer_free(&question);
    buffer_free(&answer);
    return next->kind != NOTE_NOTHING;
}

bool mirror_follow(struct mirror *mirror, struct mirror_link *link) {
    bool more = false;
    pthread_mutex_lock(&mirror->lock);
    for (size_t i = 0; i < FILE_COUNT && !mirror->monitor; i++) more |= follow_file(mirror, i, link);
    pthread_mutex_unlock(&mirror->lock);
    return more;
}
