/* Copies of a history among nodes that write, take over from each other, lose answers and lose their disks.
 */
#include <stdio.h>
#include <unistd.h>

#include "base/crypto.h"
#include "monitor/mirrored.h"
#include "support/test.h"

enum { NODES = 3, PIECE_BYTES = 3000 };

static const char SCHEMA[] = "CREATE TABLE IF NOT EXISTS lines (id INTEGER PRIMARY KEY AUTOINCREMENT, text);";

struct node {
    struct database db;
    struct mirrored file;
    struct note next;
    struct buffer room;
    size_t downloads;
};

struct world {
    struct clock clock;
    int64_t now_ms;
    struct arena arena;
    struct rng rng;
    char folder[32];
    struct node nodes[NODES], *owner;
};

static int64_t read_clock(const struct clock *clock) {
    return CONTAINER_OF(clock, struct world, clock)->now_ms;
}

static void restart(struct node *n) {
    mirrored_close(&n->file);
    buffer_free(&n->room);
    n->next = (struct note){NOTE_NOTHING};
}

static void lose_disk(struct node *n) {
    restart(n);
    unlink(n->db.path);
}

static void take_over(struct world *w, struct node *n) {
    restart(w->owner);
    restart(w->owner = n);
    mirrored_own(&n->file);
}

static int set_up(void **state) {
    struct world *w = *state = NEW(struct world);
    *w = (struct world){{read_clock, read_clock}, 1000000, .folder = "/tmp/sluice-test-XXXXXX"};
    if (!mkdtemp(w->folder)) return -1;
    for (size_t i = 0; i < NODES; i++) {
        w->nodes[i].db =
            (struct database){arena_printf(&w->arena, "%s/%zu", w->folder, i).ptr, SCHEMA, 128L * MIB};
        w->nodes[i].file = (struct mirrored){&w->nodes[i].db, &w->clock};
    }
    take_over(w, w->owner = &w->nodes[0]);
    return 0;
}

static int tear_down(void **state) {
    struct world *w = *state;
    for (size_t i = 0; i < NODES; i++) lose_disk(&w->nodes[i]);
    int left_files = rmdir(w->folder);
    arena_free(&w->arena);
    free(w);
    return left_files;
}

static void write_line(struct world *w, size_t len, int64_t after_ms) {
    char *text = allocate(len + 1);
    rng_fill(&w->rng, text, len);
    w->now_ms += after_ms;
    database_begin(&w->owner->db);
    database_run(&w->owner->db, "INSERT INTO lines VALUES (NULL, ?)", WITH(BYTES(slice_at(text, len))));
    assert_true(database_end(&w->owner->db, NULL));
    free(text);
}

/* Some of these change nothing, and some are undone. */
static void delete_lines(struct world *w) {
    struct database *db = &w->owner->db;
    database_begin(db);
    database_run(db, "DELETE FROM lines WHERE id % 40 = ?", WITH({(int64_t)rng_below(&w->rng, 40)}));
    bool undone = rng_one_in(&w->rng, 4);
    if (undone) database_fail(db, SQLITE_FULL);
    db->logged_failure = SQLITE_FULL;
    assert_true(database_end(db, NULL) != undone);
}

/* One question and its answer. True if the talk goes on. */
static bool ask(struct world *w, struct node *n, size_t piece_bytes, bool answer_is_lost) {
    struct buffer room = {0};
    if (n->next.kind == NOTE_NOTHING) n->next = mirrored_open_talk(&n->file);
    struct note answer = mirrored_reply(&w->owner->file, &n->next, piece_bytes, &room);
    n->next = answer_is_lost ? (struct note){NOTE_NOTHING}
                             : mirrored_reply(&n->file, &answer, piece_bytes, &n->room);
    n->downloads += n->file.replaced;
    n->file.replaced = false;
    buffer_free(&room);
    assert_false(n->file.astray);
    return n->next.kind != NOTE_NOTHING;
}

static void catch_up(struct world *w) {
    for (size_t round = 0; round < 4; round++)
        for (struct node *n = w->nodes; n < w->nodes + NODES; n++)
            while (n != w->owner && ask(w, n, PIECE_BYTES, false)) continue;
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

static void assert_all_have(struct world *w, uint64_t expected) {
    for (size_t i = 0; i < NODES; i++) assert_int_equal(digest(&w->nodes[i]), expected);
}

TEST(copies_end_up_equal_whatever_happens_on_the_way) {
    struct world *w = *state;
    for (size_t step = 1; step <= 4000; step++) {
        struct node *n = &w->nodes[rng_below(&w->rng, NODES)];
        uint64_t draw = rng_below(&w->rng, 200);
        if (draw < 20)
            write_line(w, rng_below(&w->rng, rng_one_in(&w->rng, 10) ? 3 * PIECE_BYTES : 50),
                       (int64_t)rng_below(&w->rng, 2000));
        else if (draw < 26)
            delete_lines(w);
        else if (draw < 28)
            take_over(w, n);
        else if (n != w->owner && draw == 28)
            lose_disk(n);
        else if (n != w->owner)
            ask(w, n, PIECE_BYTES, rng_one_in(&w->rng, 40));
        if (step % 250) continue;
        w->now_ms += 6000; /* for a transfer that was left half done */
        catch_up(w);
        assert_all_have(w, digest(w->owner));
    }
    assert_int_not_equal(digest(w->owner), 0);
}

TEST(a_follower_that_keeps_up_never_needs_the_whole_file) {
    struct world *w = *state;
    for (size_t i = 0; i < 20; i++) {
        write_line(w, i * 1000, 60 * 1000L);
        catch_up(w);
        assert_all_have(w, digest(w->owner));
        if (i % 3 == 0) take_over(w, &w->nodes[i / 3 % NODES]);
    }
    assert_int_equal(w->nodes[0].downloads + w->nodes[1].downloads + w->nodes[2].downloads, 0);
}

TEST(a_whole_file_arrives_though_more_is_written_meanwhile_than_the_trail_holds) {
    struct world *w = *state;
    struct node *late = &w->nodes[1];
    write_line(w, 24UL * MIB, 0);
    take_over(w, w->owner);
    size_t written = 0;
    for (; ask(w, late, MIB, false); written += 700UL * KIB) {
        write_line(w, 700UL * KIB, 2000);
    }
    assert_true(written > 32UL * MIB);
    assert_int_equal(late->downloads, 1);
    assert_int_equal(digest(late), digest(w->owner));
}

TEST(an_owner_that_lost_its_disk_gets_the_history_back) {
    struct world *w = *state;
    write_line(w, 9000, 5000);
    catch_up(w);
    uint64_t recorded = digest(w->owner);
    lose_disk(&w->nodes[1]);
    take_over(w, &w->nodes[1]);
    write_line(w, 10, 1000);
    catch_up(w);
    assert_all_have(w, recorded);
}

TEST(an_owner_that_was_away_gets_what_it_missed) {
    struct world *w = *state;
    write_line(w, 10, 5000);
    catch_up(w);
    for (size_t i = 0; i < 2; i++) write_line(w, 10, 3600 * 1000L);
    uint64_t recorded = digest(w->owner);
    take_over(w, &w->nodes[1]);
    catch_up(w);
    assert_all_have(w, recorded);
}

TEST(a_former_owners_last_write_does_not_displace_the_new_owners) {
    struct world *w = *state;
    write_line(w, 10, 5000);
    catch_up(w);
    write_line(w, 10, 3600 * 1000L);
    take_over(w, &w->nodes[1]);
    write_line(w, 10, 1);
    uint64_t recorded = digest(w->owner);
    catch_up(w);
    assert_all_have(w, recorded);
}

TEST(the_trail_is_bounded_and_a_follower_that_falls_off_it_recovers) {
    struct world *w = *state;
    for (size_t i = 0; i < 40; i++) write_line(w, MIB, 1);
    assert_in_range(w->owner->file.trail.bytes, 1, 32 * MIB);
    while (ask(w, &w->nodes[1], MIB, false)) continue;
    assert_int_equal(digest(&w->nodes[1]), digest(w->owner));
}

#define IN_A_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_A_WORLD(copies_end_up_equal_whatever_happens_on_the_way),
        IN_A_WORLD(a_follower_that_keeps_up_never_needs_the_whole_file),
        IN_A_WORLD(a_whole_file_arrives_though_more_is_written_meanwhile_than_the_trail_holds),
        IN_A_WORLD(an_owner_that_lost_its_disk_gets_the_history_back),
        IN_A_WORLD(an_owner_that_was_away_gets_what_it_missed),
        IN_A_WORLD(a_former_owners_last_write_does_not_displace_the_new_owners),
        IN_A_WORLD(the_trail_is_bounded_and_a_follower_that_falls_off_it_recovers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
