/* The statements of a resource's policy that AddPermission and RemovePermission deal in. */
#pragma once

#include "base/value.h"

/* The one with that Sid; NULL if there is none. */
struct value *statement_labelled(const struct value *statements, struct slice label);
/* Of a list of text; NULL if all are account numbers. */
const struct value *first_that_is_no_account(const struct value *accounts);
/* `service` goes before each action, in place of any prefix that it has. */
struct value *statement_allowing(struct arena *a, struct slice label, const struct value *accounts,
                                 const char *service, const struct value *actions, struct slice resource);
