/* What GET /metrics serves: the table of metrics, and the state of the server itself. */
#include <sys/resource.h>

#include "api/cloudwatch/alarm.h"
#include "broker/health.h"
#include "monitor/monitor.h"
#include "monitor/prometheus.h"

static void write_gauge(struct buffer *out, const char *name, const char *help, double value) {
    prometheus_begin(out, name, "gauge", help);
    prometheus_sample(out, name, "", NO_SLICE, value);
}

static void write_requests(struct request *r, struct buffer *out, bool failures) {
    const char *name = failures ? "request_errors_total" : "request_duration_seconds";
    prometheus_begin(out, name, failures ? "counter" : "histogram",
                     failures ? "Requests that failed."
                              : "From a request's arrival until its result is durable.");
    const struct service *service;
    for (size_t i = 0; (service = api_service(i)); i++) {
        for (const struct action *action = service->actions; action->name; action++) {
            const struct action_record *record = api_action_record(r->api, service, action);
            if (!record->latency.total_ns) continue;
            const char *labels =
                arena_printf(r->arena, "service=\"%s\",action=\"%s\"", service->wire.name, action->name).ptr;
            if (!failures) prometheus_histogram(out, name, slice_of(labels), &record->latency);
            for (size_t ours = 0; failures && ours < COUNT_OF(record->failures); ours++)
                prometheus_sample(
                    out, name, "",
                    arena_printf(r->arena, "%s,fault=\"%s\"", labels, ours ? "server" : "client"),
                    (double)record->failures[ours]);
        }
    }
}

static void write_storage(struct request *r, struct buffer *out) {
    struct broker_health health = broker_health(r->broker);
    prometheus_begin(out, "sync_duration_seconds", "histogram",
                     "Time to write and sync one batch of the journal.");
    prometheus_histogram(out, "sync_duration_seconds", NO_SLICE, health.syncs);
    write_gauge(out, "journal_bytes", "Size of the journal, spare segments included.",
                (double)health.journal_bytes);
    write_gauge(out, "journal_live_bytes", "How much of the journal is still needed.",
                (double)health.live_bytes);
    write_gauge(out, "journal_short_of_space",
                "1 while sends are refused, or about to be, for want of space.", health.short_of_space);
    struct monitor_disk disk;
    if (!monitor_disk(api_monitor(r->api), &disk)) return;
    write_gauge(out, "history_bytes", "Size of the history of metrics and logs.", (double)disk.history_bytes);
    write_gauge(out, "disk_available_bytes", "Free space on the data directory's file system.",
                (double)disk.available_bytes);
    write_gauge(out, "disk_size_bytes", "Size of the data directory's file system.", (double)disk.size_bytes);
}

static void write_process(struct buffer *out) {
    size_t resident = 0;
    struct rusage usage;
    uv_resident_set_memory(&resident);
    getrusage(RUSAGE_SELF, &usage);
    write_gauge(out, "resident_memory_bytes", "Memory that the server holds.", (double)resident);
    prometheus_begin(out, "cpu_seconds_total", "counter", "Processor time that the server has used.");
    prometheus_sample(out, "cpu_seconds_total", "", NO_SLICE,
                      (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                          (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
    prometheus_begin(out, "build_info", "gauge", "The server's version, as a label.");
    prometheus_sample(out, "build_info", "", S("version=\"" SLUICE_VERSION "\""), 1);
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
    struct buffer out = {0};
    prometheus_write_table(api_monitor(r->api), &out);
    write_alarms(r, &out);
    write_requests(r, &out, false);
    write_requests(r, &out, true);
    write_storage(r, &out);
    write_process(&out);
    value_add_text(r->arena, r->output, "Text", arena_take_buffer(r->arena, &out));
    return true;
}

bool cloudwatch_get_prometheus_metrics(struct request *r) { return finish_on_monitor(r, expose); }
