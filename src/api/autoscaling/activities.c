/* Scaling activities. One that is under way lives with its worker; one that has ended is a document named
 * GROUP/KEY, where keys fall as time goes on. */
#include "api/autoscaling/engine.h"

#define ACTIVITY_KIND "scaling-activity"

enum { ACTIVITIES_KEPT = 200, ISO_SECONDS_LEN = 19 };

struct slice cause_now(struct arena *a, struct broker *b, struct slice why) {
    char time[ISO_TIME_SIZE];
    iso_time_write(time, broker_wall_ms(b));
    return arena_printf(a, "At %.*sZ %.*s.", ISO_SECONDS_LEN, time,
                        (int)why.len - slice_ends_with(why, S(".")), why.ptr);
}

struct slice resize_cause(struct arena *a, struct broker *b, struct slice why, int before, int after) {
    return cause_now(
        a, b,
        arena_printf(a, "%.*s, changing the desired capacity from %d to %d", SLICE_ARG(why), before, after));
}

struct value *activity_new(struct arena *a, struct broker *b, struct slice group, const char *what,
                           struct slice worker_id, struct slice cause) {
    struct value *activity = value_new(a, VALUE_OBJECT);
    struct slice description = arena_printf(a, "%s: %.*s", what, SLICE_ARG(worker_id));
    value_add_text(a, activity, "Key", arena_printf(a, "%019ld", INT64_MAX - catalog_new_id(b)));
    value_add_text(a, activity, "ActivityId", id_from(a, description));
    value_add_text(a, activity, "AutoScalingGroupName", group);
    value_add_text(a, activity, "Description", description);
    value_add_text(a, activity, "Cause", arena_copy(a, cause));
    value_add_text(a, activity, "StatusCode", S("InProgress"));
    value_add_int(a, activity, "StartMs", broker_wall_ms(b));
    return activity;
}

struct document_page activities_of(struct broker *b, struct arena *holder, struct slice group) {
    return catalog_list(b, holder, ACTIVITY_KIND,
                        group.ptr ? arena_printf(holder, "%.*s/", SLICE_ARG(group)) : NO_SLICE, NO_SLICE,
                        SIZE_MAX);
}

void activity_finish(struct broker *b, const struct value *activity, const char *status,
                     struct slice message) {
    struct arena a = {0};
    struct slice group = value_text(activity, "AutoScalingGroupName");
    struct value *ended = value_copy(&a, activity);
    value_set_text(&a, ended, "StatusCode", slice_of(status));
    value_add_text(&a, ended, "StatusMessage", message);
    value_add_int(&a, ended, "EndMs", broker_wall_ms(b));
    struct change changes[2] = {
        {ACTIVITY_KIND,
         arena_printf(&a, "%.*s/%.*s", SLICE_ARG(group), SLICE_ARG(value_text(activity, "Key"))), ended}};

    catalog_lock(b);
    struct document_page kept = activities_of(b, &a, group);
    bool is_full = kept.count >= ACTIVITIES_KEPT;
    if (is_full) changes[1] = (struct change){ACTIVITY_KIND, kept.documents[kept.count - 1]->name};
    struct error ignored; /* a full disk costs the record, not the worker */
    UNUSED bool stored =
        catalog_get(b, &a, GROUP_KIND, group) && catalog_commit(b, changes, 1 + is_full, &ignored);
    catalog_unlock(b);
    arena_free(&a);
}

void activity_describe(struct request *r, const struct value *activity, struct value *out) {
    static const char *const AS_THEY_ARE[] = {"ActivityId", "AutoScalingGroupName", "Description",
                                              "Cause",      "StatusCode",           "StatusMessage"};
    struct arena *a = r->arena;
    int64_t end_ms = value_int(activity, "EndMs", 0);
    for (size_t i = 0; i < COUNT_OF(AS_THEY_ARE); i++) copy_member(a, out, activity, AS_THEY_ARE[i]);
    value_add_text(a, out, "AutoScalingGroupARN",
                   group_arn(a, r->server, value_text(activity, "AutoScalingGroupName")));
    value_add_int(a, out, "Progress", end_ms ? 100 : 50);
    add_timestamp(a, out, "StartTime", value_int(activity, "StartMs", 0));
    if (end_ms) add_timestamp(a, out, "EndTime", end_ms);
}

/* An activity that ended between the two readings comes twice: the ended one first. */
static int by_key(const void *left, const void *right) {
    const struct value *a = *(const struct value *const *)left, *b = *(const struct value *const *)right;
    int order = slice_compare(value_text(a, "Key"), value_text(b, "Key"));
    return order ? order : COMPARE(value_int(b, "EndMs", 0), value_int(a, "EndMs", 0));
}

bool scaling_describe_activities(struct request *r) {
    struct records records;
    if (!check_absent(r, r->input, (const char *[]){"Filters", NULL}) ||
        !records_start(r, "Activities", &records))
        return false;
    struct slice group = value_text(r->input, "AutoScalingGroupName");
    const struct value *workers = workers_now(r, group);
    struct document_page ended = activities_of(r->broker, r->arena, group);
    const struct value **all = ARENA_ARRAY(r->arena, const struct value *, workers->count + ended.count);
    size_t count = 0;
    VALUE_EACH(worker, workers) {
        if (value_get(worker, "Activity")) all[count++] = value_get(worker, "Activity");
    }
    for (size_t i = 0; i < ended.count; i++) all[count++] = ended.documents[i]->value;
    qsort(all, count, sizeof *all, by_key);

    for (size_t i = 0; i < count; i++) {
        struct slice key = value_text(all[i], "Key");
        if (slice_equal(key, records.last) ||
            !is_wanted_by(value_get(r->input, "ActivityIds"), value_text(all[i], "ActivityId")))
            continue;
        struct value *item = records_add(&records, key);
        if (item) activity_describe(r, all[i], item);
    }
    return true;
}
