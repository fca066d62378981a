/* One entry of `users:` or `roles:`, read into the terms of IAM's actions. */
#pragma once

#include "cli/config/section.h"

struct principal_entry {
    const struct value *source;
    struct slice folded_name; /* IAM ignores letter case */
    /* What the file grants: Key (an access key's id), Inline (names) and Attached (ARNs). */
    struct value *grants;
    struct value *tags;
    struct slice secret, trust;
    /* Nodes of the file, which may be NULL. */
    const struct value *policies, *attached, *tags_source, *key_source, *trust_source, *description,
        *duration;
};

MUST_USE bool principal_entry_read(struct config_pass *pass, const struct value *source, bool is_role,
                                   struct principal_entry *entry);
/* The JSON text of a policy that the entry has passed. */
struct slice policy_text_of(struct arena *a, const struct value *node);
/* The trust policy of a role that only this service may assume. */
struct slice policy_trusting(struct arena *a, struct slice service);
