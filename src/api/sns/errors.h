#pragma once

#include "base/error.h"

/* Constant, code, status. */
#define SNS_ERRORS(X)                                            \
    X(SNS_INVALID, "InvalidParameter", 400)                      \
    X(SNS_ATTRIBUTE_VALUE, "ParameterValueInvalid", 400)         \
    X(SNS_NOT_FOUND, "NotFound", 404)                            \
    X(SNS_NO_RESOURCE, "ResourceNotFound", 404)                  \
    X(SNS_DENIED, "AuthorizationError", 403)                     \
    X(SNS_EMPTY_BATCH, "EmptyBatchRequest", 400)                 \
    X(SNS_TOO_MANY_ENTRIES, "TooManyEntriesInBatchRequest", 400) \
    X(SNS_ENTRY_ID, "InvalidBatchEntryId", 400)                  \
    X(SNS_IDS_NOT_DISTINCT, "BatchEntryIdsNotDistinct", 400)     \
    X(SNS_BATCH_TOO_LONG, "BatchRequestTooLong", 400)            \
    X(SNS_TOO_MANY_TAGS, "TagLimitExceeded", 400)                \
    X(SNS_TOO_MANY_SUBSCRIPTIONS, "SubscriptionLimitExceeded", 403)

#define DECLARE_SNS_ERROR(constant, code, status) extern const struct error_kind constant;
SNS_ERRORS(DECLARE_SNS_ERROR)

#define refuse_parameter(error, ...) refuse(error, &SNS_INVALID, "Invalid parameter: " __VA_ARGS__)
/* Puts a heading such as "FilterPolicy: " at the start of an error's reason, as a refuse_parameter. False. */
bool refuse_under(struct error *error, const char *heading);
