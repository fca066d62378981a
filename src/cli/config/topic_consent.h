/* A queue agrees to the topics that the config file subscribes it to by one statement in its policy. */
#pragma once

#include "cli/config/topic_entry.h"

/* Makes that statement name just those topics, in every queue that has or needs one. */
MUST_USE bool config_apply_consents(struct config_pass *pass, const struct topic_entry *topics, size_t count);

/* The wanted policy with the current one's statement, so that a queue's own entry does not take it out. */
struct slice policy_keeping_consent(struct arena *a, struct slice wanted, struct slice current);
