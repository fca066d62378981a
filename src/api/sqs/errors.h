#pragma once

#include "api/action.h"
#include "broker/messages.h"

#define LEGACY "AWS.SimpleQueueService."

/* Constant, JSON type, Query code, status. */
#define SQS_ERRORS(X)                                                                                   \
    X(SQS_NO_QUEUE, "QueueDoesNotExist", LEGACY "NonExistentQueue", 400)                                \
    X(SQS_NAME_EXISTS, "QueueNameExists", "QueueAlreadyExists", 400)                                    \
    X(SQS_DELETED_RECENTLY, "QueueDeletedRecently", LEGACY "QueueDeletedRecently", 400)                 \
    X(SQS_PURGE_IN_PROGRESS, "PurgeQueueInProgress", LEGACY "PurgeQueueInProgress", 403)                \
    X(SQS_ATTRIBUTE_NAME, "InvalidAttributeName", "InvalidAttributeName", 400)                          \
    X(SQS_ATTRIBUTE_VALUE, "InvalidAttributeValue", "InvalidAttributeValue", 400)                       \
    X(SQS_MESSAGE_CONTENTS, "InvalidMessageContents", "InvalidMessageContents", 400)                    \
    X(SQS_EMPTY_VALUE, "EmptyValue", "EmptyValue", 400)                                                 \
    X(SQS_RECEIPT_INVALID, "ReceiptHandleIsInvalid", "ReceiptHandleIsInvalid", 404)                     \
    X(SQS_EMPTY_BATCH, "EmptyBatchRequest", LEGACY "EmptyBatchRequest", 400)                            \
    X(SQS_TOO_MANY_ENTRIES, "TooManyEntriesInBatchRequest", LEGACY "TooManyEntriesInBatchRequest", 400) \
    X(SQS_ENTRY_ID, "InvalidBatchEntryId", LEGACY "InvalidBatchEntryId", 400)                           \
    X(SQS_IDS_NOT_DISTINCT, "BatchEntryIdsNotDistinct", LEGACY "BatchEntryIdsNotDistinct", 400)         \
    X(SQS_BATCH_TOO_LONG, "BatchRequestTooLong", LEGACY "BatchRequestTooLong", 400)                     \
    X(SQS_OVER_LIMIT, "OverLimit", "OverLimit", 403)                                                    \
    X(SQS_NOT_FOUND, "ResourceNotFoundException", "ResourceNotFoundException", 404)                     \
    X(SQS_INVALID_ADDRESS, "InvalidAddress", "InvalidAddress", 404)

#define DECLARE_ERROR(constant, type, code, status) extern const struct error_kind constant;
SQS_ERRORS(DECLARE_ERROR)

/* Each of these sets the error and is false. */
bool refuse_missing(struct error *error, const char *parameter);
/* "Value V for parameter P is invalid. Reason: ..." An absent value is left out. */
PRINTF_LIKE(4)
bool refuse_value(struct error *error, struct slice value, const char *parameter, const char *reason, ...);
bool refuse_number(struct error *error, int64_t value, const char *parameter, const char *reason);
bool refuse_no_queue(struct request *r);
/* For a status that concerns the whole request. */
bool refuse_status(struct request *r, enum broker_status status);
