#include "api/statements.h"

#include "api/arn.h"

enum { ACCOUNT_DIGITS = 12 };

struct value *statement_labelled(const struct value *statements, struct slice label) {
    VALUE_EACH(statement, statements) {
        if (label.len && slice_equal(value_text(statement, "Sid"), label)) return statement;
    }
    return NULL;
}

const struct value *first_that_is_no_account(const struct value *accounts) {
    VALUE_EACH(account, accounts) {
        if (account->text.len != ACCOUNT_DIGITS || !is_digits(account->text)) return account;
    }
    return NULL;
}

/* A list of one is written as that one. */
static void add_one_or_many(struct value *parent, const char *key, struct value *list) {
    value_append(parent, slice_of(key), list->count == 1 ? list->first : list);
}

struct value *statement_allowing(struct arena *a, struct slice label, const struct value *accounts,
                                 const char *service, const struct value *actions, struct slice resource) {
    struct value *statement = value_new(a, VALUE_OBJECT), *arns = value_new(a, VALUE_LIST),
                 *names = value_new(a, VALUE_LIST);
    VALUE_EACH(account, accounts)
        value_add_text(a, arns, NULL, arena_printf(a, "arn:aws:iam::%.*s:root", SLICE_ARG(account->text)));
    VALUE_EACH(action, actions)
        value_add_text(a, names, NULL,
                       arena_printf(a, "%s:%.*s", service, SLICE_ARG(slice_after_last(action->text, ':'))));
    value_add_text(a, statement, "Sid", label);
    value_add_text(a, statement, "Effect", S("Allow"));
    add_one_or_many(value_add(a, statement, "Principal", VALUE_OBJECT), "AWS", arns);
    add_one_or_many(statement, "Action", names);
    value_add_text(a, statement, "Resource", resource);
    return statement;
}
