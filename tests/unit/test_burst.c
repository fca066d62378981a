/* Sending on many sockets at once, through io_uring where the system allows it and without. */
#include <errno.h>
#include <seccomp.h>
#include <unistd.h>

#include "http/burst.h"
#include "support/test.h"

enum peer { READING, FULL, GONE, LEFT_OUT, TOO_SMALL, PEER_KINDS };
enum { ROUNDS = 40, SMALL_BYTES = 2000, LARGE_BYTES = MIB, UNTOUCHED = -12345 };

static char text[LARGE_BYTES], heard[LARGE_BYTES];

/* The sockets block, and a send must not wait all the same. */
static struct departure prepare(struct rng *rng, enum peer peer, int pair[2]) {
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    while (peer == FULL && send(pair[0], text, sizeof text, MSG_DONTWAIT) > 0) continue;
    if (peer == GONE) shutdown(pair[1], SHUT_RDWR);
    size_t start = rng_below(rng, SMALL_BYTES), first_len = 1 + rng_below(rng, SMALL_BYTES);
    struct slice rest = slice_skip(slice_at(text, sizeof text), start), first = slice_head(rest, first_len);
    rest =
        slice_head(slice_skip(rest, first_len), peer == TOO_SMALL ? SIZE_MAX : rng_below(rng, SMALL_BYTES));
    return (struct departure){peer == LEFT_OUT ? -1 : pair[0], first, rest, UNTOUCHED};
}

static void check(const struct departure *d, enum peer peer, int other_end) {
    static const ssize_t REFUSALS[PEER_KINDS] = {[FULL] = -EAGAIN, [GONE] = -EPIPE, [LEFT_OUT] = UNTOUCHED};
    if (REFUSALS[peer]) {
        assert_int_equal(d->sent, REFUSALS[peer]);
        return;
    }
    size_t len = d->first.len + d->second.len;
    assert_in_range(d->sent, peer == READING ? len : 1, peer == READING ? len : len - 1);
    assert_int_equal(recv(other_end, heard, sizeof heard, MSG_DONTWAIT), d->sent);
    assert_memory_equal(heard, d->first.ptr, d->sent);
}

static void send_bursts(struct burst_sender *sender) {
    struct rng rng = {1};
    rng_fill(&rng, text, sizeof text);
    for (size_t round = 0; round < ROUNDS; round++) {
        struct departure departures[BURST_MAX];
        enum peer peers[BURST_MAX];
        int pairs[BURST_MAX][2];
        size_t count = round ? 1 + rng_below(&rng, BURST_MAX) : BURST_MAX;
        for (size_t i = 0; i < count; i++) {
            peers[i] = (enum peer)rng_below(&rng, PEER_KINDS);
            departures[i] = prepare(&rng, peers[i], pairs[i]);
        }
        burst_send(sender, departures, count);
        for (size_t i = 0; i < count; i++) {
            check(&departures[i], peers[i], pairs[i][1]);
            close(pairs[i][0]);
            close(pairs[i][1]);
        }
    }
}

TEST(each_socket_takes_what_it_can_whatever_the_others_do) {
    struct burst_sender sender;
    burst_sender_open(&sender);
    if (!sender.has_ring) skip();
    send_bursts(&sender);
    burst_sender_close(&sender);
}

/* For the rest of the process, so these tests come last. */
static void send_bursts_without(int system_call) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    assert_int_equal(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), system_call, 0), 0);
    assert_int_equal(seccomp_load(filter), 0);
    seccomp_release(filter);
    struct burst_sender sender;
    burst_sender_open(&sender);
    send_bursts(&sender);
    burst_sender_close(&sender);
}

TEST(the_same_holds_where_a_ring_may_not_be_used) { send_bursts_without(SCMP_SYS(io_uring_enter)); }
TEST(the_same_holds_where_no_ring_may_be_made) { send_bursts_without(SCMP_SYS(io_uring_setup)); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_socket_takes_what_it_can_whatever_the_others_do),
        cmocka_unit_test(the_same_holds_where_a_ring_may_not_be_used),
        cmocka_unit_test(the_same_holds_where_no_ring_may_be_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
