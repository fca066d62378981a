#include "api/sns/routes.h"

#include <pthread.h>
#include <stdatomic.h>

#include "api/sns/protocols.h"
#include "broker/hidden_queue.h"

struct shared_routes {
    struct routes routes;
    uint64_t catalog_version;
    _Atomic size_t holders;
    struct arena arena;
};

/* Lives with the topic's document. */
struct cache {
    pthread_mutex_t lock;
    struct shared_routes *latest;
};

static void release(void *routes) {
    struct shared_routes *shared = routes;
    if (!shared || --shared->holders > 0) return;
    arena_free(&shared->arena);
    free(shared);
}

static void free_cache(void *memory) {
    struct cache *cache = memory;
    release(cache->latest);
    pthread_mutex_destroy(&cache->lock);
}

static const void *new_cache(struct arena *a, UNUSED const struct document *topic) {
    struct cache *cache = ARENA_NEW(a, struct cache);
    pthread_mutex_init(&cache->lock, NULL);
    arena_defer(a, free_cache, cache);
    return cache;
}

static struct route find_route(struct broker *b, struct arena *a, const struct subscription *s) {
    bool pushed = s->protocol->attempt;
    struct slice name = pushed ? outbox_name(a, s->document->name) : queue_name_in(s->endpoint);
    return (struct route){s, name, catalog_get(b, a, pushed ? HIDDEN_QUEUE_KIND : QUEUE_KIND, name),
                          s->dead_letter_queue.ptr ? catalog_get(b, a, QUEUE_KIND, s->dead_letter_queue)
                                                   : NULL};
}

static struct shared_routes *find_routes(struct broker *b, const struct document *topic) {
    struct shared_routes *shared = NEW(struct shared_routes);
    struct arena *a = &shared->arena;
    shared->holders = 1;
    shared->catalog_version = catalog_version(b);
    struct document_page page = subscriptions_list(b, a, topic->name, NO_SLICE, SIZE_MAX);

    /* Those of a later topic of the same name are not this one's. */
    struct arena briefly = {0};
    const struct document *current = catalog_get(b, &briefly, TOPIC_KIND, topic->name);
    if (!current || topic_of(current)->id != topic_of(topic)->id) page.count = 0;
    arena_free(&briefly);

    struct route *all = ARENA_ARRAY(a, struct route, page.count);
    shared->routes.all = all;
    for (size_t i = 0; i < page.count; i++) {
        const struct subscription *s = subscription_of(page.documents[i]);
        if (s->status == SUBSCRIPTION_CONFIRMED) all[shared->routes.count++] = find_route(b, a, s);
    }
    return shared;
}

static bool is_same_queue(struct broker *b, struct arena *a, struct slice name,
                          const struct document *queue) {
    return queue ? document_is_current(queue) : !name.ptr || !catalog_get(b, a, QUEUE_KIND, name);
}

/* Most commits are about something else, and checking costs far less than looking all up again. */
static bool still_hold(struct broker *b, const struct document *topic, struct shared_routes *shared) {
    uint64_t version = catalog_version(b);
    if (shared->catalog_version == version) return true;
    struct arena a = {0};
    const struct routes *routes = &shared->routes;
    /* Counting also waits for the commit that made this version to end. */
    bool holds = subscriptions_count(b, &a, topic->name, true) == routes->count;
    for (const struct route *route = routes->all; holds && route < routes->all + routes->count; route++)
        holds = document_is_current(route->subscription->document) &&
                is_same_queue(b, &a, route->queue_name, route->queue) &&
                is_same_queue(b, &a, route->subscription->dead_letter_queue, route->dead_letter_queue);
    arena_free(&a);
    shared->catalog_version = version;
    return holds;
}

const struct routes *routes_of(struct broker *b, struct arena *holder, const struct document *topic) {
    struct cache *cache = (struct cache *)document_compiled(topic, new_cache);
    pthread_mutex_lock(&cache->lock);
    if (!cache->latest || !still_hold(b, topic, cache->latest)) {
        release(cache->latest);
        cache->latest = find_routes(b, topic);
    }
    struct shared_routes *shared = cache->latest;
    shared->holders++;
    pthread_mutex_unlock(&cache->lock);
    arena_defer(holder, release, shared);
    return &shared->routes;
}
