/* What the files of this folder share: the handlers that actions.c lists, and the helpers they have in
 * common. */
#pragma once

#include "api/arn.h"
#include "api/sqs/errors.h"
#include "broker/index.h"

enum { MESSAGE_BYTES_MAX = MIB, LABEL_MAX = 80 };

/* resources.c */
/* By the dead-letter queue's name. */
extern const struct index DEAD_LETTER_SOURCES;

extern const struct resource_type QUEUE_BY_URL, QUEUE_BY_NAME, QUEUE_TO_CREATE, QUEUE_BY_SOURCE_ARN,
    QUEUE_BY_TASK_HANDLE, ALL_QUEUES;
struct slice queue_url(const struct request *r, struct slice name);
struct slice queue_arn(const struct request *r, struct slice name);
/* NULL unless it is an SQS ARN that names a queue. */
const struct document *queue_by_arn(struct request *r, struct slice arn);
MUST_USE bool save_queue(struct request *r, const struct value *queue);

/* queues.c */
bool sqs_create_queue(struct request *r);
bool sqs_delete_queue(struct request *r);
bool sqs_purge_queue(struct request *r);
bool sqs_get_queue_url(struct request *r);
bool sqs_list_queues(struct request *r);
bool sqs_list_dead_letter_source_queues(struct request *r);
bool sqs_tag_queue(struct request *r);
bool sqs_untag_queue(struct request *r);
bool sqs_list_queue_tags(struct request *r);

/* attributes.c */
bool sqs_get_queue_attributes(struct request *r);
bool sqs_set_queue_attributes(struct request *r);
/* The located queue's, or for a new one the defaults, with those given applied. NULL on failure. */
struct value *attributes_with(struct request *r, const struct value *given);
/* The first of the given attributes that differs from the queue's; absent if none does. */
struct slice attribute_that_differs(struct request *r, const struct value *given, const struct value *wanted);
void mark_modified(struct request *r, struct value *queue);

/* An attribute that is JSON: checks *text, and may rewrite it as it is to be stored. */
typedef bool attribute_reader(struct request *r, struct slice *text);

/* redrive.c */
attribute_reader read_redrive_policy, read_redrive_allow_policy;

/* permissions.c */
attribute_reader read_queue_policy;
bool policies_mean_the_same(struct arena *a, struct slice one, struct slice other);
bool sqs_add_permission(struct request *r);
bool sqs_remove_permission(struct request *r);

/* batch.c */
enum batch_fault { BATCH_SOUND, BATCH_EMPTY, BATCH_TOO_MANY, BATCH_BAD_ID, BATCH_REPEATED_ID };
/* *id is the one at fault, if any. */
enum batch_fault batch_fault(const struct value *entries, struct slice *id);
MUST_USE bool check_batch(struct request *r, const struct value *entries);
/* Adds an entry to the output's Successful, and returns it. */
struct value *batch_succeeded(struct request *r, const struct value *entry);
void batch_failed(struct request *r, const struct value *entry, const struct error *error);

/* send.c */
bool sqs_send_message(struct request *r);
bool sqs_send_message_batch(struct request *r);
/* For a group, deduplication or attempt id, which may be absent. */
MUST_USE bool check_id(struct slice id, const char *parameter, struct error *error);
struct slice sequence_number(struct arena *a, uint64_t sequence);
struct slice content_based_id(struct arena *a, struct slice body);
/* Absent unless it is well formed. */
struct slice trace_header_to_keep(struct slice header);

/* receive.c */
bool sqs_receive_message(struct request *r);
struct attribute_digests;
#define ALL_SYSTEM_ATTRIBUTES (~0U)
/* A message of the located queue, as ReceiveMessage shows it. */
struct value *message_as_received(const struct request *r, const struct delivery *d, unsigned system,
                                  const struct value *attribute_names, struct attribute_digests *digests);

/* settle.c */
bool sqs_delete_message(struct request *r);
bool sqs_delete_message_batch(struct request *r);
bool sqs_change_message_visibility(struct request *r);
bool sqs_change_message_visibility_batch(struct request *r);

/* move_tasks.c */
MUST_USE bool require_sending_to(struct request *r, struct slice name, const struct document *queue);
bool sqs_start_message_move_task(struct request *r);
bool sqs_cancel_message_move_task(struct request *r);
bool sqs_list_message_move_tasks(struct request *r);
/* NULL unless it decodes to an object with a taskId and a sourceArn. */
const struct value *task_handle_read(struct arena *a, struct slice handle);

/* server.c */

bool sqs_describe_cluster(struct request *r);
bool sqs_reset_server(struct request *r);

/* billing.c */

void sqs_bill(const struct request *r);
