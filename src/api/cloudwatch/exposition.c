/* What GET /metrics serves: the table of metrics, and the state of the server itself. Each of a cluster's
 * shards is asked for its own state at that moment. */
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "api/cloudwatch/alarm.h"
#include "api/gather.h"
#include "broker/health.h"
#include "broker/shards.h"
#include "monitor/monitor.h"
#include "monitor/prometheus.h"

/* A shard's state, as a value that can travel. */

static void add_latency(struct arena *a, struct value *parent, const char *key,
                        const struct latency *latency) {
    struct value *list = value_add(a, parent, key, VALUE_LIST);
    for (size_t i = 0; i < COUNT_OF(latency->buckets); i++)
        value_add_int(a, list, NULL, (int64_t)latency->buckets[i]);
    value_add_int(a, list, NULL, (int64_t)latency->total_ns);
}

static void add_requests(struct request *r, struct value *list) {
    const unsigned watches_a_shard = ACTION_INTERNAL | ACTION_LONG_POLL;
    const struct service *service;
    for (size_t i = 0; (service = api_service(i)); i++) {
        for (const struct action *action = service->actions; action->name; action++) {
            const struct action_record *record = api_action_record(r->api, service, action);
            if (!record->latency.total_ns || (action->flags & watches_a_shard) == watches_a_shard) continue;
            struct value *one = value_add(r->arena, list, NULL, VALUE_OBJECT);
            value_add_text(
                r->arena, one, "Labels",
                arena_printf(r->arena, "service=\"%s\",action=\"%s\"", service->wire.name, action->name));
            add_latency(r->arena, one, "Latency", &record->latency);
            value_add_int(r->arena, one, "client", (int64_t)record->failures[0]);
            value_add_int(r->arena, one, "server", (int64_t)record->failures[1]);
        }
    }
}

static void add_node_figures(struct request *r, struct value *state) {
    struct arena *a = r->arena;
    const char *data_path = api_surroundings(r->api)->data_path;
    size_t resident = 0;
    struct rusage usage;
    struct statvfs disk;
    uv_resident_set_memory(&resident);
    getrusage(RUSAGE_SELF, &usage);
    value_add_int(a, state, "resident_memory_bytes", (int64_t)resident);
    add_real(a, state, "cpu_seconds_total",
             (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                 (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
    value_add_text(a, state, "Version", S(SLUICE_VERSION));
    if (!data_path || statvfs(data_path, &disk) != 0) return;
    value_add_int(a, state, "disk_available_bytes", (int64_t)(disk.f_bavail * disk.f_frsize));
    value_add_int(a, state, "disk_size_bytes", (int64_t)(disk.f_blocks * disk.f_frsize));
}

static struct value *describe_state(struct request *r, struct value *state) {
    struct broker_health health = broker_health(r->broker);
    add_requests(r, value_add(r->arena, state, "Requests", VALUE_LIST));
    add_latency(r->arena, state, "Syncs", health.syncs);
    value_add_int(r->arena, state, "journal_bytes", (int64_t)health.journal_bytes);
    value_add_int(r->arena, state, "journal_live_bytes", (int64_t)health.live_bytes);
    value_add_int(r->arena, state, "journal_short_of_space", health.short_of_space);
    add_node_figures(r, state);
    return state;
}

bool cloudwatch_get_shard_state(struct request *r) { return describe_state(r, r->output) != NULL; }

/* Writing them all out. */

struct source {
    const struct value *state; /* NULL if the shard did not answer */
    /* Each is empty with only one shard. `node` is absent if an earlier shard has the same. */
    struct slice shard, node;
};

struct scrape {
    struct arena *arena;
    struct buffer out;
    struct source *sources, *end;
};

#define EACH_SOURCE(source, s) for (const struct source *source = (s)->sources; source < (s)->end; source++)

static const struct figure {
    const char *name, *type, *help;
    bool is_of_node;
} FIGURES[] = {
    {"journal_bytes", "gauge", "Size of the journal, spare segments included."},
    {"journal_live_bytes", "gauge", "How much of the journal is still needed."},
    {"journal_short_of_space", "gauge", "1 while sends are refused, or about to be, for want of space."},
    {"disk_available_bytes", "gauge", "Free space on the data directory's file system.", true},
    {"disk_size_bytes", "gauge", "Size of the data directory's file system.", true},
    {"resident_memory_bytes", "gauge", "Memory that the server holds.", true},
    {"cpu_seconds_total", "counter", "Processor time that the server has used.", true},
};

static struct slice join(struct scrape *s, struct slice labels, struct slice more) {
    return more.len ? arena_printf(s->arena, "%.*s,%.*s", SLICE_ARG(labels), SLICE_ARG(more)) : labels;
}

static void write_latency(struct scrape *s, const char *name, struct slice labels, const struct value *list) {
    struct latency latency = {0};
    size_t i = 0;
    VALUE_EACH(number, list)
        *(i < COUNT_OF(latency.buckets) ? &latency.buckets[i++] : &latency.total_ns) =
            (uint64_t)number->integer;
    if (list) prometheus_histogram(&s->out, name, labels, &latency);
}

static void write_requests(struct scrape *s) {
    static const char *const FAULTS[] = {"client", "server"};
    prometheus_begin(&s->out, "request_duration_seconds", "histogram",
                     "From a request's arrival until its result is durable.");
    EACH_SOURCE(source, s) {
        VALUE_EACH(one, value_get(source->state, "Requests"))
            write_latency(s, "request_duration_seconds", join(s, value_text(one, "Labels"), source->shard),
                          value_get(one, "Latency"));
    }
    prometheus_begin(&s->out, "request_errors_total", "counter", "Requests that failed.");
    EACH_SOURCE(source, s) {
        VALUE_EACH(one, value_get(source->state, "Requests")) {
            for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
                struct slice labels = arena_printf(s->arena, "%.*s,fault=\"%s\"",
                                                   SLICE_ARG(value_text(one, "Labels")), FAULTS[i]);
                prometheus_sample(&s->out, "request_errors_total", "", join(s, labels, source->shard),
                                  (double)value_int(one, FAULTS[i], 0));
            }
        }
    }
}

static void write_figure(struct scrape *s, const struct figure *figure) {
    if (!value_get(s->sources[HOME_SHARD].state, figure->name)) return;
    prometheus_begin(&s->out, figure->name, figure->type, figure->help);
    EACH_SOURCE(source, s) {
        const struct value *v = value_get(source->state, figure->name);
        struct slice labels = figure->is_of_node ? source->node : source->shard;
        if (v && labels.ptr)
            prometheus_sample(&s->out, figure->name, "", labels,
                              v->type == VALUE_REAL ? v->real : (double)v->integer);
    }
}

static void write_states(struct scrape *s) {
    write_requests(s);
    prometheus_begin(&s->out, "sync_duration_seconds", "histogram",
                     "Time to write and sync one batch of the journal.");
    EACH_SOURCE(source, s)
    write_latency(s, "sync_duration_seconds", source->shard, value_get(source->state, "Syncs"));
    for (size_t i = 0; i < COUNT_OF(FIGURES); i++) write_figure(s, &FIGURES[i]);
    prometheus_begin(&s->out, "build_info", "gauge", "The server's version, as a label.");
    EACH_SOURCE(source, s) {
        struct slice version = prometheus_label(s->arena, "version", value_text(source->state, "Version"));
        if (source->node.ptr) prometheus_sample(&s->out, "build_info", "", join(s, version, source->node), 1);
    }
    prometheus_begin(&s->out, "shard_up", "gauge", "1 if the shard answered this scrape.");
    EACH_SOURCE(source, s) prometheus_sample(&s->out, "shard_up", "", source->shard, source->state != NULL);
}

static void write_alarms(struct request *r, struct buffer *out) {
    size_t counts[STATE_COUNT] = {0};
    struct slice after = NO_SLICE;
    for (struct document_page page = {.more = true}; page.more;) {
        page = catalog_list(r->broker, r->arena, ALARM_KIND, NO_SLICE, after, 500);
        for (size_t i = 0; i < page.count; after = page.documents[i++]->name)
            counts[alarm_state_of(page.documents[i])]++;
    }
    prometheus_begin(out, "alarms", "gauge", "Alarms in each state.");
    for (size_t i = 0; i < STATE_COUNT; i++)
        prometheus_sample(out, "alarms", "", arena_printf(r->arena, "state=\"%s\"", STATE_NAMES[i]),
                          (double)counts[i]);
}

static bool expose(struct request *r) {
    struct scrape *s = r->state;
    uint64_t history_bytes;
    prometheus_write_table(api_monitor(r->api), &s->out);
    write_alarms(r, &s->out);
    write_states(s);
    if (monitor_disk_bytes(api_monitor(r->api), &history_bytes)) {
        prometheus_begin(&s->out, "history_bytes", "gauge", "Size of the history of metrics and logs.");
        prometheus_sample(&s->out, "history_bytes", "", NO_SLICE, (double)history_bytes);
    }
    value_add_text(r->arena, r->output, "Text", arena_take_buffer(r->arena, &s->out));
    return true;
}

static void label_sources(struct request *r, struct scrape *s) {
    struct value *cluster = value_new(r->arena, VALUE_OBJECT);
    r->server->cluster->describe(r->server->cluster, r->arena, cluster);
    VALUE_EACH(shard, value_get(cluster, "Shards")) {
        int64_t id = value_int(shard, "Id", 0);
        struct source *source = &s->sources[id];
        struct slice owner = value_text(shard, "Owner");
        source->shard = prometheus_label(r->arena, "shard", arena_int(r->arena, id));
        source->node = source->state && owner.ptr ? prometheus_label(r->arena, "node", owner) : NO_SLICE;
        for (const struct source *earlier = s->sources; earlier < source && source->node.ptr; earlier++)
            if (earlier->node.ptr && slice_equal(earlier->node, source->node)) source->node = NO_SLICE;
    }
}

static void on_states(struct request *r, const struct gathered *shards) {
    uint32_t count = r->server->sharding.count;
    struct scrape *s = r->state = ARENA_NEW(r->arena, struct scrape);
    struct source *sources = ARENA_ARRAY(r->arena, struct source, count);
    *s = (struct scrape){r->arena, .sources = sources, .end = sources + count};
    for (uint32_t i = 0; i < count; i++) sources[i].state = shards[i].call.output;
    sources[HOME_SHARD] = (struct source){describe_state(r, value_new(r->arena, VALUE_OBJECT)), S(""), S("")};
    if (count > 1) label_sources(r, s);
    if (!finish_on_monitor(r, expose)) request_finish(r);
}

bool cloudwatch_get_prometheus_metrics(struct request *r) {
    struct gathered *shards = gather_prepare(r);
    for (uint32_t i = HOME_SHARD + 1; i < r->server->sharding.count; i++)
        shards[i].call.input = value_new(r->arena, VALUE_OBJECT);
    gather(r, shards, "GetShardState", on_states);
    return true;
}
