/* Work that a loop hands to other threads. */
#include <unistd.h>

#include "base/loop.h"
#include "support/test.h"

enum { BURST = 64 };

struct piece {
    struct task task;
    struct scene *scene;
};

struct scene {
    struct executor *executor;
    struct piece burst[BURST], read;
    uv_sem_t go_on, was_read;
    int finished;
};

static void count_finished(struct task *task) { CONTAINER_OF(task, struct piece, task)->scene->finished++; }

static void compute_until_told(struct task *task) {
    struct scene *s = CONTAINER_OF(task, struct piece, task)->scene;
    uv_sem_wait(&s->go_on);
    task->run = count_finished;
    s->executor->post(s->executor, task);
}

static void read_body(struct task *task) {
    uv_sem_post(&CONTAINER_OF(task, struct piece, task)->scene->was_read);
}

static void hand_over(void *scene) {
    struct scene *s = scene;
    for (size_t i = 0; i < BURST; i++) {
        s->burst[i] = (struct piece){{compute_until_told}, s};
        s->executor->compute(s->executor, &s->burst[i].task);
    }
    s->read = (struct piece){{read_body}, s};
    s->executor->offload(s->executor, &s->read.task);
}

TEST(a_burst_of_computing_holds_up_no_read_and_ends_before_the_loop_does) {
    struct loop *loop = loop_start(NULL, NULL);
    struct scene s = {loop_executor(loop)};
    uv_sem_init(&s.go_on, 0);
    uv_sem_init(&s.was_read, 0);
    alarm(60); /* a read that is stuck behind the burst never ends */
    loop_run_and_wait(loop, hand_over, &s);
    uv_sem_wait(&s.was_read);
    for (size_t i = 0; i < BURST; i++) uv_sem_post(&s.go_on);
    loop_stop(loop);
    assert_int_equal(s.finished, BURST);
    uv_sem_destroy(&s.go_on);
    uv_sem_destroy(&s.was_read);
}

struct spinner {
    struct task task;
    struct loop *loop;
    uv_timer_t timer;
    bool timer_is_closed;
};

static void spin(struct task *task) {
    struct spinner *s = CONTAINER_OF(task, struct spinner, task);
    if (!s->timer_is_closed) loop_executor(s->loop)->post(loop_executor(s->loop), task);
}

static void note_closed(uv_handle_t *timer) {
    CONTAINER_OF(timer, struct spinner, timer)->timer_is_closed = true;
}

static void close_timer_and_spin(void *spinner) {
    struct spinner *s = spinner;
    uv_timer_init(loop_uv(s->loop), &s->timer);
    uv_close((uv_handle_t *)&s->timer, note_closed);
    spin(&s->task);
}

/* As a trigger's receives do, once a reset has stopped long polls from waiting. */
static void a_task_that_keeps_posting_itself_starves_no_handle(UNUSED void **state) {
    struct spinner s = {{spin}, loop_start(NULL, NULL)};
    alarm(60);
    loop_run_and_wait(s.loop, close_timer_and_spin, &s);
    loop_stop(s.loop);
    alarm(0);
    assert_true(s.timer_is_closed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_that_keeps_posting_itself_starves_no_handle),
        cmocka_unit_test(a_burst_of_computing_holds_up_no_read_and_ends_before_the_loop_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
