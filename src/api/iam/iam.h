/* AWS Identity and Access Management: users and their keys, roles, and policies. */
#pragma once

#include "api/action.h"

extern const struct service IAM_SERVICE;

/* Shared with STS. */
extern const struct error_kind IAM_VALIDATION, IAM_MALFORMED_POLICY;
/* `min` to `max` letters, digits and characters of _+=,.@- */
MUST_USE bool iam_check_name(struct request *r, const char *member, size_t min, size_t max);
