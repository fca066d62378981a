/* Two nodes' seats at one shard, with the test in place of their planners. It needs NATS, so only
 * tests/cluster/test_journal_contract.py runs anything here. */
#include <uv.h>

#include "base/clock.h"
#include "cluster/seat.h"
#include "support/jetstream.h"
#include "support/sim_disk.h"
#include "support/test.h"

/* No lease comes into doubt within a test, so the nodes' URLs are never dialled. */
enum { PATIENCE_MS = 60 * 1000, LEASE_MS = 10 * PATIENCE_MS };

#define AWAIT(condition)                                                                  \
    for (int64_t until_ms = system_steady_ms() + PATIENCE_MS; !(condition); uv_sleep(10)) \
    assert_true(system_steady_ms() < until_ms)

struct sitter {
    struct shard shard;
    struct sim_disk *disk;
    struct seat_host host;
    struct seat *seat;
};

static bool replay(UNUSED struct seat_host *host, UNUSED struct replica *replica,
                   UNUSED int64_t stopped_ms_max, UNUSED struct error *error) {
    return true;
}
static bool start(UNUSED struct seat_host *host, UNUSED struct error *error) { return true; }
static void do_nothing(UNUSED struct seat_host *host) {}
static void failed(UNUSED struct seat_host *host, const struct error *error) {
    fail_msg("%s", error->message);
}

static void sit(struct sitter *s, const struct jetstream *js, const char *url, uint64_t run) {
    *s = (struct sitter){*jetstream_shard(js), sim_disk_new(run)};
    s->shard.url = url;
    s->shard.run = run;
    s->shard.lease_ms = LEASE_MS;
    s->host = (struct seat_host){&s->disk->disk, replay,     start,      do_nothing,
                                 do_nothing,     do_nothing, do_nothing, failed};
    s->shard.stream.nats = jetstream_connect();
    s->seat = seat_new(&s->shard, &s->host);
    seat_start(s->seat);
}

static void leave(struct sitter *s) {
    seat_leave(s->seat);
    seat_await_leaving(s->seat);
    seat_free(s->seat);
    nats_close(s->shard.stream.nats);
    sim_disk_free(s->disk);
}

TEST(a_node_that_has_stopped_following_takes_a_shard_that_it_is_handed) {
    struct jetstream *js = jetstream_new(0);
    struct sitter giver, taker;
    sit(&giver, js, "http://127.0.0.1:1", 1);
    AWAIT(seat_state(giver.seat).serves);
    sit(&taker, js, "http://127.0.0.1:2", 2);
    seat_give_orders(taker.seat, (struct seat_orders){.follow = false});
    AWAIT(seat_route(taker.seat).kind == ROUTE_ELSEWHERE && seat_state(taker.seat).end == NO_COPY);

    seat_yield(giver.seat, taker.shard.run);
    AWAIT(seat_state(taker.seat).serves);
    AWAIT(seat_route(giver.seat).kind == ROUTE_ELSEWHERE);
    leave(&giver);
    leave(&taker);
    jetstream_free(js);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_that_has_stopped_following_takes_a_shard_that_it_is_handed),
    };
    return jetstream_is_given() ? cmocka_run_group_tests(tests, NULL, NULL) : 0;
}
