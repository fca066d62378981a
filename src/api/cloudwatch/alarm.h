/* An alarm is a document of the catalog:
 *
 *   Definition    PutMetricAlarm's input, less its tags
 *   ConfiguredMs  when that was put
 *   State         Value, Reason, ReasonData, and when it was last Updated and last Transitioned, in ms
 *   Tags */
#pragma once

#include "api/cloudwatch/handlers.h"
#include "api/cloudwatch/queries.h"
#include "monitor/alarm_rule.h"

#define ALARM_KIND "alarm"

extern const char *const STATE_NAMES[STATE_COUNT];
/* For each state, the member of a definition that lists its actions. */
extern const char *const ACTION_LISTS[STATE_COUNT];

/* definition.c */

struct alarm {
    const struct value *definition; /* fitted to ALARM_SHAPE */
    struct alarm_rule rule;
    struct queries queries;
    const struct query *watched;
};

MUST_USE bool alarm_compile(struct arena *a, const struct value *definition, struct alarm *alarm,
                            struct error *error);
/* Lives as long as the document. */
const struct alarm *alarm_of(const struct document *document);
enum alarm_state alarm_state_of(const struct document *document);
struct slice alarm_arn(struct arena *a, const struct api_options *server, struct slice name);

/* edit_alarms.c: for any action that commits alarms, as one that puts a scaling policy may. They use
 * r->state. */

/* The document to commit, which is old->value if nothing differs; NULL on failure. `old` may be NULL. */
const struct value *alarm_prepare(struct request *r, struct value *definition, const struct document *old);
struct change alarm_prepare_deletion(struct request *r, const struct document *alarm);
/* After the commit. Writes the alarms' history, and ends the request, which must be ACTION_DEFERRED. */
bool alarms_finish_changes(struct request *r);

/* wording.c: the texts that Amazon writes for people and for their programs. */

struct transition {
    const struct document *alarm; /* as it was before */
    enum alarm_state state;
    struct slice reason, reason_data;
    int64_t time_ms;
    double latest; /* the newest point, or NAN */
};

/* Sets the reason and its data. `values` are the window's points. */
void explain_transition(struct arena *a, struct transition *t, struct window window, const double *values,
                        struct verdict verdict);
/* Publish's input, less the topic. */
struct value *notification_of(struct arena *a, const struct api_options *server, const struct transition *t);
/* An item of DescribeAlarmHistory, less its time. */
struct value *history_item(struct arena *a, struct slice alarm, const char *type, struct slice summary,
                           struct value *data);

/* targets.c: what an alarm's actions can be. */

/* That Sluice can run the action, and that the caller could do so themselves. */
MUST_USE bool check_alarm_action(struct request *r, struct slice arn);
/* Fills the call's caller, service, action and input. False if there is nothing to do, as for a topic when
 * the alarm merely stays in its state. */
bool prepare_alarm_action(struct api *api, struct slice arn, const struct transition *t, bool is_repeat,
                          struct call *call);

/* evaluator.c */

struct evaluator;

void *evaluator_start(struct api *api, const struct surroundings *surroundings, struct error *error);
void evaluator_stop(void *evaluator);
/* The rest is for the monitor's loop. */

/* An alarm was put. */
void evaluator_wake(struct evaluator *e);
/* Evaluates every alarm whose period has ended since the last time, as its timer does. */
void evaluator_run(struct evaluator *e);
/* Runs the new state's actions, if it is new, and stores it. */
MUST_USE bool evaluator_apply(struct evaluator *e, const struct transition *t, struct error *error);
/* Failures are the history's to log. */
void record_alarm_event(struct api *api, const struct value *item);
