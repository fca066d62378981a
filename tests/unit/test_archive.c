/* A database in its archive, while owners write, replace each other and lose their disks, and the store
 * fails.
 */
#include <errno.h>
#include <unistd.h>

#include "base/crypto.h"
#include "monitor/archive.h"
#include "support/test.h"

enum { NODES = 3, ENTRIES_MAX = 4096, FILE_BYTES = 128 * KIB, ROOM_BYTES = FILE_BYTES * ARCHIVE_ROOM_FACTOR };
enum { STATES_MAX = 8192, LONG_MS = 60 * 1000 };

static const char SCHEMA[] = "CREATE TABLE IF NOT EXISTS lines (id INTEGER PRIMARY KEY AUTOINCREMENT, text);";

struct entry {
    uint64_t sequence;
    enum archive_subject subject;
    struct buffer bytes;
};

struct node {
    struct archive_store store;
    struct world *world;
    struct entry staged; /* its subject is 0 if there is none, and its sequence once it is in the store */
    struct database db;
    struct archive archive;
};

struct world {
    struct clock clock;
    int64_t now_ms;
    struct arena arena;
    struct rng rng;
    char folder[32];
    struct node nodes[NODES], *owner;

    struct entry entries[ENTRIES_MAX];
    size_t entry_count, snapshots;
    uint64_t sequence;
    uint64_t trouble_odds; /* 0 for none */
};

/* The store. */

static struct node *node_of(struct archive_store *store) { return CONTAINER_OF(store, struct node, store); }

static bool goes_well(struct world *w, struct error *error) {
    return !w->trouble_odds || !rng_one_in(&w->rng, w->trouble_odds) ||
           refuse(error, &ERROR_INTERNAL, "made-up trouble");
}

static void stage(struct archive_store *store, enum archive_subject subject, struct slice bytes) {
    struct node *n = node_of(store);
    assert_int_equal(n->staged.subject, 0);
    assert_true(bytes.len <= store->entry_max);
    n->staged.subject = subject;
    buffer_add(&n->staged.bytes, bytes);
}

static void unstage(struct node *n) {
    buffer_free(&n->staged.bytes);
    n->staged = (struct entry){0};
}

static void append(struct world *w, struct entry *staged) {
    assert_true(w->entry_count < ENTRIES_MAX);
    struct entry *entry = &w->entries[w->entry_count++];
    *entry = (struct entry){staged->sequence = ++w->sequence, staged->subject};
    buffer_add(&entry->bytes, buffer_slice(&staged->bytes));
    w->snapshots += entry->subject == ARCHIVE_SNAPSHOTS;
    size_t cost = 0;
    for (size_t i = 0; i < w->entry_count; i++) cost += w->entries[i].bytes.len + ARCHIVE_ENTRY_OVERHEAD;
    assert_in_range(cost, 0, ROOM_BYTES);
}

static enum settling settle(struct archive_store *store, struct error *error) {
    struct node *n = node_of(store);
    if (!n->staged.subject) return SETTLED;
    if (!goes_well(n->world, error)) return SETTLING_FAILED;
    if (!n->staged.sequence && store->sequence != n->world->sequence) {
        error_set(error, &ERROR_INTERNAL, "fenced");
        return SETTLING_FENCED;
    }
    if (!n->staged.sequence) append(n->world, &n->staged);
    if (!goes_well(n->world, error)) return SETTLING_FAILED; /* the reply is lost */
    store->sequence = n->staged.sequence;
    unstage(n);
    return SETTLED;
}

static bool claim(struct archive_store *store, struct error *error) {
    struct node *n = node_of(store);
    if (n != n->world->owner) return refuse(error, &ERROR_INTERNAL, "replaced");
    store->sequence = n->world->sequence;
    unstage(n);
    stage(store, ARCHIVE_CHANGES, S(""));
    return settle(store, error) == SETTLED;
}

static bool read_entries(struct archive_store *store, enum archive_subject subject, uint64_t after,
                         bool (*take)(void *, struct slice), void *context, struct error *error) {
    struct world *w = node_of(store)->world;
    for (const struct entry *e = w->entries; e < w->entries + w->entry_count; e++)
        if (e->subject == subject && e->sequence > after && !take(context, buffer_slice(&e->bytes))) break;
    return goes_well(w, error);
}

static void remove_entries(struct world *w, enum archive_subject subject, uint64_t first, uint64_t last) {
    size_t kept = 0;
    for (struct entry *e = w->entries; e < w->entries + w->entry_count; e++) {
        if ((subject == ARCHIVE_ALL || e->subject == subject) && e->sequence >= first && e->sequence <= last)
            buffer_free(&e->bytes);
        else
            w->entries[kept++] = *e;
    }
    w->entry_count = kept;
}

static bool purge(struct archive_store *store, enum archive_subject subject, uint64_t last,
                  struct error *error) {
    struct world *w = node_of(store)->world;
    assert_int_equal(node_of(store)->staged.subject, 0);
    if (!goes_well(w, error)) return false;
    remove_entries(w, subject, 0, last);
    return true;
}

/* The nodes. */

static int64_t read_clock(const struct clock *clock) {
    return CONTAINER_OF(clock, struct world, clock)->now_ms;
}

static void do_nothing(UNUSED void *context) {}

static void stop(struct node *n) {
    if (n->archive.db) archive_close(&n->archive);
    database_close(&n->db);
    n->archive.db = NULL;
}

/* The former owner runs on. */
static void take_over(struct world *w, struct node *n, bool without_disk) {
    stop(w->owner = n);
    if (without_disk) unlink(n->db.path);
    archive_open(&n->archive, &n->db, &n->store, &w->clock, do_nothing, NULL);
}

static int set_up(void **state) {
    struct world *w = *state = NEW(struct world);
    w->clock = (struct clock){read_clock, read_clock};
    strcpy(w->folder, "/tmp/sluice-test-XXXXXX");
    if (!mkdtemp(w->folder)) return -1;
    for (size_t i = 0; i < NODES; i++)
        w->nodes[i] =
            (struct node){{claim, stage, settle, read_entries, purge, ROOM_BYTES, .entry_max = 8UL * KIB},
                          w,
                          .db = {arena_printf(&w->arena, "%s/%zu", w->folder, i).ptr, SCHEMA, 128L * MIB}};
    return 0;
}

static int tear_down(void **state) {
    struct world *w = *state;
    for (struct node *n = w->nodes; n < w->nodes + NODES; n++) {
        stop(n);
        unstage(n);
        unlink(n->db.path);
    }
    remove_entries(w, ARCHIVE_ALL, 0, UINT64_MAX);
    int left_files = rmdir(w->folder);
    arena_free(&w->arena);
    free(w);
    return left_files;
}

/* Only the latest few stay. */
static bool write_line(struct node *n, size_t len, int64_t kept) {
    char *text = allocate(len + 1);
    rng_fill(&n->world->rng, text, len);
    database_begin(&n->db);
    int64_t id = database_run(&n->db, "INSERT INTO lines VALUES (NULL, ?) RETURNING id",
                              WITH(BYTES(slice_at(text, len))));
    database_run(&n->db, "DELETE FROM lines WHERE id <= ?", WITH({id - kept}));
    free(text);
    return database_end(&n->db, NULL);
}

static uint64_t digest(struct node *n) {
    uint64_t sum = 0;
    database_begin(&n->db);
    for (sqlite3_stmt *lines = database_query(&n->db, "SELECT id, text FROM lines", NULL);
         database_next(&n->db, lines);)
        sum +=
            (uint64_t)column_int(lines, 0) * keyed_hash((uint8_t[HASH_KEY_LEN]){0}, column_bytes(lines, 1));
    assert_true(database_end(&n->db, NULL));
    return sum;
}

static bool take_turn(struct node *n) {
    n->world->now_ms += LONG_MS;
    return archive_take_turn(&n->archive);
}

static void store_all(struct node *n) {
    for (size_t turns = 0; take_turn(n); turns++) assert_in_range(turns, 0, 1000);
}

static void assert_survives(struct world *w) {
    store_all(w->owner);
    uint64_t expected = digest(w->owner);
    take_over(w, &w->nodes[(w->owner - w->nodes + 1) % NODES], true);
    assert_int_equal(digest(w->owner), expected);
}

TEST(a_new_owner_has_a_state_that_the_last_one_had_since_it_was_last_in_step) {
    struct world *w = *state;
    uint64_t *states = ARENA_ARRAY(&w->arena, uint64_t, STATES_MAX);
    size_t count = 1;
    take_over(w, w->nodes, true);
    store_all(w->owner);
    w->trouble_odds = 40;
    for (size_t step = 0; step < 5000; step++) {
        struct node *n = &w->nodes[rng_below(&w->rng, NODES)];
        uint64_t draw = rng_below(&w->rng, 100);
        if (draw < 80) {
            size_t len = rng_below(&w->rng, rng_one_in(&w->rng, 8) ? 100 : 20 * KIB);
            assert_true(write_line(w->owner, len, 4));
            states[count++] = digest(w->owner);
        } else if (draw < 82 + 8 * (step / 500 % 2)) {
            if (take_turn(w->owner)) continue;
            states[0] = states[count - 1];
            count = 1;
        } else if (draw < 98) {
            if (n == w->owner || !n->archive.db) continue;
            write_line(n, 100, 4);
            take_turn(n);
        } else {
            take_over(w, n, rng_one_in(&w->rng, 2));
            while (!n->archive.state.restored) take_turn(n);
            uint64_t found = digest(n);
            while (count && states[count - 1] != found) count--;
            assert_int_not_equal(count, 0);
        }
    }
    w->trouble_odds = 0;
    assert_survives(w);
    assert_true(w->snapshots > 50);
}

TEST(a_file_from_before_the_cluster_goes_in_once_it_fits) {
    struct world *w = *state;
    struct node *n = w->nodes;
    for (size_t i = 0; i < 100; i++) assert_true(write_line(n, 10UL * KIB, 100));
    take_over(w, n, false);
    assert_true(take_turn(n));
    assert_int_equal(w->snapshots, 0);

    database_begin(&n->db);
    database_run(&n->db, "DELETE FROM lines WHERE id < 98", NULL);
    assert_true(database_end(&n->db, NULL));
    assert_survives(w);
    assert_int_not_equal(digest(w->owner), 0);
}

TEST(writes_are_refused_and_not_lost_while_the_store_is_away_for_long) {
    struct world *w = *state;
    take_over(w, w->nodes, true);
    store_all(w->owner);
    w->trouble_odds = 1;
    size_t written = 0;
    for (; write_line(w->owner, 20UL * KIB, 4); written += 20UL * KIB) assert_in_range(written, 0, 5 * MIB);
    assert_true(written > 3UL * MIB);
    w->trouble_odds = 0;
    assert_survives(w);
}

TEST(after_a_lost_change_history_goes_on_from_before_it) {
    struct world *w = *state;
    uint64_t before = 0, lost = 0;
    take_over(w, w->nodes, true);
    for (size_t i = 0; i < 5; i++) {
        if (i == 3) before = digest(w->owner);
        assert_true(write_line(w->owner, 100, 100));
        store_all(w->owner);
        if (i == 3) lost = w->sequence;
    }
    remove_entries(w, ARCHIVE_CHANGES, lost, lost);
    take_over(w, &w->nodes[1], true);
    assert_int_equal(digest(w->owner), before);
    assert_true(write_line(w->owner, 100, 100));
    assert_survives(w);
}

TEST(a_snapshot_that_lacks_pages_does_not_replace_the_file) {
    struct world *w = *state;
    take_over(w, w->nodes, true);
    assert_true(write_line(w->owner, 100, 100));
    store_all(w->owner);
    uint64_t written = digest(w->owner);
    remove_entries(w, ARCHIVE_ODD_PAGES, 0, UINT64_MAX);
    take_over(w, w->nodes, false);
    assert_int_equal(digest(w->owner), written);
    assert_survives(w);
}

TEST(a_node_with_no_file_yet_fetches_no_snapshot_that_its_disk_has_no_room_for) {
    struct world *w = *state;
    struct error error;
    take_over(w, w->nodes, true);
    store_all(w->owner);
    archive_stage_snapshot(&w->owner->archive, &(struct archive_snapshot){.size = 1ULL << 60});
    assert_int_equal(settle(&w->owner->store, &error), SETTLED);
    take_over(w, &w->nodes[1], true);
    assert_false(archive_restore(&w->owner->archive, &error));
    assert_string_equal(error.message, strerror(ENOSPC));
}

#define IN_A_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_A_WORLD(a_new_owner_has_a_state_that_the_last_one_had_since_it_was_last_in_step),
        IN_A_WORLD(a_file_from_before_the_cluster_goes_in_once_it_fits),
        IN_A_WORLD(writes_are_refused_and_not_lost_while_the_store_is_away_for_long),
        IN_A_WORLD(after_a_lost_change_history_goes_on_from_before_it),
        IN_A_WORLD(a_snapshot_that_lacks_pages_does_not_replace_the_file),
        IN_A_WORLD(a_node_with_no_file_yet_fetches_no_snapshot_that_its_disk_has_no_room_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
