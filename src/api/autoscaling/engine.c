#include "api/autoscaling/crew.h"

static const char *const STATE_WORDS[WORKER_STATES] = {"Pending", "InService", "Terminating"};

static struct crew *find_crew(const struct group_engine *e, struct slice name) {
    LIST_EACH(link, &e->crews) {
        if (slice_equal(CONTAINER_OF(link, struct crew, link)->name, name))
            return CONTAINER_OF(link, struct crew, link);
    }
    return NULL;
}

/* What requests see. */

const struct value *group_launch(const struct api_options *server, const struct document *group) {
    return group && server->code && server->code->has_config_file ? value_get(group->value, "Launch") : NULL;
}

int desired_now(struct request *r, const struct document *group) {
    struct group_engine *e = service_state(r->api, &AUTOSCALING_SERVICE);
    int desired = (int)value_int(group->value, "DesiredCapacity", 0);
    if (!e || !value_get(group->value, "Follow")) return desired;
    pthread_mutex_lock(&e->lock);
    const struct crew *c = find_crew(e, group->name);
    if (c && c->resizes == value_int(group->value, "Resizes", 0)) desired = c->desired;
    pthread_mutex_unlock(&e->lock);
    return clamp_size(desired, (int)value_int(group->value, "MinSize", 0),
                      (int)value_int(group->value, "MaxSize", 0));
}

static void show_workers(struct arena *a, const struct crew *c, struct value *list) {
    struct slice group = arena_copy(a, c->name);
    LIST_EACH(link, &c->workers) {
        const struct group_worker *w = CONTAINER_OF(link, struct group_worker, link);
        struct value *shown = value_add(a, list, NULL, VALUE_OBJECT);
        value_add_text(a, shown, "InstanceId", arena_copy(a, w->id));
        value_add_text(a, shown, "AutoScalingGroupName", group);
        value_add_text(a, shown, "LifecycleState", slice_of(STATE_WORDS[w->state]));
        if (w->activity) value_append(shown, S("Activity"), value_copy(a, w->activity));
    }
}

struct value *workers_now(struct request *r, struct slice group) {
    struct group_engine *e = service_state(r->api, &AUTOSCALING_SERVICE);
    struct value *list = value_new(r->arena, VALUE_LIST);
    if (!e) return list;
    pthread_mutex_lock(&e->lock);
    LIST_EACH(link, &e->crews) {
        const struct crew *c = CONTAINER_OF(link, struct crew, link);
        if (!group.ptr || slice_equal(c->name, group)) show_workers(r->arena, c, list);
    }
    pthread_mutex_unlock(&e->lock);
    return list;
}

void groups_notice(const struct request *r) {
    struct group_engine *e = service_state(r->api, &AUTOSCALING_SERVICE);
    if (e && r->action->flags & ACTION_EDITS_CATALOG) uv_async_send(&e->wake);
}

/* The engine's life. */

static void on_wake(uv_async_t *wake) {
    struct group_engine *e = CONTAINER_OF(wake, struct group_engine, wake);
    struct arena holder = {0};
    struct document_page all =
        catalog_list(e->server->broker, &holder, GROUP_KIND, NO_SLICE, NO_SLICE, SIZE_MAX);
    for (size_t i = 0; i < all.count && !e->draining; i++)
        if (group_launch(e->server, all.documents[i]) && !find_crew(e, all.documents[i]->name))
            crew_new(e, all.documents[i]->name);
    LIST_EACH(link, &e->crews) {
        struct crew *c = CONTAINER_OF(link, struct crew, link);
        if (atomic_exchange(&c->has_news, false) ||
            c->document != catalog_get(e->server->broker, &holder, GROUP_KIND, c->name))
            crew_review_soon(c);
    }
    arena_free(&holder);
}

static void begin(void *engine) {
    struct group_engine *e = engine;
    uv_async_init(loop_uv(e->surroundings.loop), &e->wake, on_wake);
    on_wake(&e->wake);
}

void *groups_start(struct api *api, const struct surroundings *surroundings, UNUSED struct error *error) {
    struct group_engine *e = NEW(struct group_engine);
    *e = (struct group_engine){api, api_options(api), *surroundings};
    pthread_mutex_init(&e->lock, NULL);
    uv_sem_init(&e->finished, 0);
    loop_run_and_wait(surroundings->loop, begin, e);
    return e;
}

static void wind_down(void *engine) {
    struct group_engine *e = engine;
    e->draining = true;
    e->cut_off = broker_has_stopped_waiting(e->server->broker);
    LIST_EACH(link, &e->crews) crew_review_soon(CONTAINER_OF(link, struct crew, link));
    if (!e->crews.first) uv_sem_post(&e->finished);
}

void groups_drain(void *engine) {
    struct group_engine *e = engine;
    if (e->draining) return;
    loop_run_and_wait(e->surroundings.loop, wind_down, e);
    uv_sem_wait(&e->finished);
}

static void on_wake_closed(uv_handle_t *wake) {
    uv_sem_post(&CONTAINER_OF(wake, struct group_engine, wake)->finished);
}

static void end(void *engine) {
    uv_close((uv_handle_t *)&((struct group_engine *)engine)->wake, on_wake_closed);
}

void groups_stop(void *engine) {
    struct group_engine *e = engine;
    groups_drain(e);
    loop_run_and_wait(e->surroundings.loop, end, e);
    uv_sem_wait(&e->finished);
    uv_sem_destroy(&e->finished);
    pthread_mutex_destroy(&e->lock);
    free(e);
}
