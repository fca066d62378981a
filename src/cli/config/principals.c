/* The `users:` and `roles:` sections. What the file granted at an earlier start and no longer does is taken
 * back first. IAM's actions write nothing when asked for what is so already. */
#include "api/iam/entities.h"
#include "api/tags.h"
#include "cli/config/principal_entry.h"
#include "cli/config/remembered.h"

struct section {
    struct config_pass *pass;
    const struct entity_type *type;
    const char *name;
    struct principal_entry *entries; /* by folded name */
    size_t count;
};

/* An input that names the user or role, and has one more member unless `text` is absent. */
static struct value *input_for(const struct section *s, struct slice name, const char *member,
                               struct slice text) {
    struct arena *a = config_calls_arena(s->pass->calls);
    struct value *input = value_new(a, VALUE_OBJECT);
    value_add_text(a, input, s->type->name_member, name);
    value_add_text(a, input, member, text);
    return input;
}

static void add_member(const struct section *s, struct value *input, const char *member, struct slice text) {
    value_add_text(config_calls_arena(s->pass->calls), input, member, text);
}

/* "Put", "Policy" gives PutUserPolicy or PutRolePolicy. */
static const char *typed(const struct section *s, const char *verb, const char *object) {
    return arena_printf(s->pass->arena, "%s%s%s", verb, s->type->title, object).ptr;
}

static void call_iam(const struct section *s, const char *action, struct value *input,
                     const struct value *source, const char *harmless_error) {
    config_call(s->pass->calls,
                (struct config_call){"iam", action, input, source, .harmless_error = harmless_error});
}

/* Taking back. There may be no line of the file to blame, and the thing may be gone already. */

static void take_back(const struct section *s, const char *action, struct value *input) {
    call_iam(s, action, input, NULL, "NoSuchEntity");
}

static void take_back_grants(const struct section *s, const struct value *old, const struct value *kept) {
    struct slice key = value_text(old, "Key");
    if (key.ptr && !slice_equal(key, value_text(kept, "Key")))
        take_back(s, "DeleteAccessKey", input_for(s, old->key, "AccessKeyId", key));
    VALUE_EACH(name, value_get(old, "Inline")) {
        if (!value_lists_text(value_get(kept, "Inline"), name->text))
            take_back(s, typed(s, "Delete", "Policy"), input_for(s, old->key, "PolicyName", name->text));
    }
    VALUE_EACH(arn, value_get(old, "Attached")) {
        if (!value_lists_text(value_get(kept, "Attached"), arn->text))
            take_back(s, typed(s, "Detach", "Policy"), input_for(s, old->key, "PolicyArn", arn->text));
    }
}

static void disable_keys(const struct section *s, struct slice name) {
    const struct document *user = entity_get(s->pass->server->broker, s->pass->arena, &USER, name);
    VALUE_EACH(id, user ? value_get(user->value, "Keys") : NULL) {
        struct value *input = input_for(s, name, "AccessKeyId", id->text);
        add_member(s, input, "Status", S("Inactive"));
        take_back(s, "UpdateAccessKey", input);
    }
}

static int by_name(const void *one, const void *other) {
    return slice_compare(((const struct principal_entry *)one)->folded_name,
                         ((const struct principal_entry *)other)->folded_name);
}

static const struct principal_entry *entry_named(const struct section *s, struct slice name) {
    return bsearch(&(struct principal_entry){.folded_name = name}, s->entries, s->count, sizeof *s->entries,
                   by_name);
}

static bool take_back_the_unlisted(const struct section *s) {
    const struct value *notes = config_recall(s->pass, s->name, NULL);
    VALUE_EACH(note, notes) {
        const struct principal_entry *entry = entry_named(s, note->key);
        take_back_grants(s, note, entry ? entry->grants : NULL);
        if (!entry && s->type == &USER) disable_keys(s, note->key);
    }
    if (!config_calls_wait(s->pass->calls, s->pass->error)) return false;
    VALUE_EACH(note, notes) {
        if (!entry_named(s, note->key) && !config_remember(s->pass, s->name, note->key, NULL)) return false;
    }
    return true;
}

/* Granting. */

static void create(const struct section *s, const struct principal_entry *e) {
    config_call(s->pass->calls,
                (struct config_call){"iam", typed(s, "Create", ""),
                                     input_for(s, e->source->key, "AssumeRolePolicyDocument", e->trust),
                                     e->source, .harmless_error = "EntityAlreadyExists"});
}

static void settle_role(const struct section *s, const struct principal_entry *e) {
    struct slice name = e->source->key;
    call_iam(s, "UpdateAssumeRolePolicy", input_for(s, name, "PolicyDocument", e->trust), e->trust_source,
             NULL);
    if (e->description)
        call_iam(s, "UpdateRole", input_for(s, name, "Description", e->description->text), e->description,
                 NULL);
    if (e->duration)
        call_iam(s, "UpdateRole", input_for(s, name, "MaxSessionDuration", slice_trim(e->duration->text)),
                 e->duration, NULL);
}

static void tag(const struct section *s, const struct principal_entry *e) {
    struct value *input = input_for(s, e->source->key, NULL, NO_SLICE);
    value_append(input, S("Tags"), tags_to_pairs(config_calls_arena(s->pass->calls), e->tags));
    call_iam(s, typed(s, "Tag", ""), input, e->tags_source, NULL);
}

static void grant(const struct section *s, const struct principal_entry *e) {
    struct slice name = e->source->key;
    if (s->type == &ROLE) settle_role(s, e);
    if (value_count(e->tags)) tag(s, e);
    VALUE_EACH(policy, e->policies) {
        struct value *input = input_for(s, name, "PolicyName", policy->key);
        add_member(s, input, "PolicyDocument", policy_text_of(s->pass->arena, policy));
        call_iam(s, typed(s, "Put", "Policy"), input, policy, NULL);
    }
    VALUE_EACH(arn, value_get(e->grants, "Attached"))
        call_iam(s, typed(s, "Attach", "Policy"), input_for(s, name, "PolicyArn", arn->text), e->attached,
                 NULL);
    if (!e->secret.ptr) return;
    struct value *input = input_for(s, name, "AccessKeyId", value_text(e->grants, "Key"));
    add_member(s, input, "SecretAccessKey", e->secret);
    call_iam(s, "PutAccessKey", input, e->key_source, NULL);
}

static bool read_entries(struct section *s, const struct value *entries) {
    s->entries = ARENA_ARRAY(s->pass->arena, struct principal_entry, value_count(entries));
    VALUE_EACH(entry, entries) {
        if (!principal_entry_read(s->pass, entry, s->type == &ROLE, &s->entries[s->count++])) return false;
    }
    qsort(s->entries, s->count, sizeof *s->entries, by_name);
    for (size_t i = 1; i < s->count; i++)
        if (by_name(&s->entries[i - 1], &s->entries[i]) == 0)
            return tree_refuse(s->pass->error, s->entries[i].source, "Differs from %.*s only in letter case.",
                               SLICE_ARG(s->entries[i - 1].source->key));
    return true;
}

static bool apply(struct section *s, const struct value *entries) {
    struct config_pass *pass = s->pass;
    if (!read_entries(s, entries) || !take_back_the_unlisted(s)) return false;
    for (size_t i = 0; i < s->count; i++) create(s, &s->entries[i]);
    if (!config_calls_wait(pass->calls, pass->error)) return false;
    for (size_t i = 0; i < s->count; i++)
        if (!config_remember(pass, s->name, s->entries[i].folded_name, s->entries[i].grants)) return false;
    for (size_t i = 0; i < s->count; i++) grant(s, &s->entries[i]);
    return config_calls_wait(pass->calls, pass->error);
}

bool config_apply_users(struct config_pass *pass, const struct value *entries) {
    return apply(&(struct section){pass, &USER, "users"}, entries);
}

bool config_apply_roles(struct config_pass *pass, const struct value *entries) {
    return apply(&(struct section){pass, &ROLE, "roles"}, entries);
}
