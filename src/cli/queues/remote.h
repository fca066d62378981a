/* A queue on the server that a command talks to. Failures are left in cli->error. */
#pragma once

#include "cli/client/cli.h"
#include "cli/files.h"

struct remote_queue {
    struct cli *cli;
    struct slice name, url;
    bool fifo;
};

/* By name, ARN or URL. */
MUST_USE bool remote_queue_find(struct cli *cli, const char *text, struct remote_queue *q);
/* An input that holds the queue's URL. */
struct value *remote_input(const struct remote_queue *q, struct arena *a);
/* All of them, as text. */
const struct value *remote_attributes(const struct remote_queue *q);
/* The same for a command that can do without: none, if the caller may not read them. */
const struct value *remote_attributes_if_allowed(const struct remote_queue *q);
/* An attribute's text as a number. */
int64_t attribute_number(const struct value *attributes, const char *name, int64_t otherwise);
/* The messages in every state. */
int64_t attributes_depth(const struct value *attributes);

/* The output lives in cli->arena. */
struct value *sqs_call(struct cli *cli, const char *action, const struct value *input);

/* Splits a flag's NAME=VALUE. */
MUST_USE bool split_pair(struct cli *cli, const char *flag, const char *text, struct slice *name,
                         struct slice *value);

/* The flags that choose messages. */
struct conditions {
    struct option_list ids;
    const char *state, *text, *pattern, *attribute, *group;
};

/* For settings with a member named `conditions`. */
#define CONDITION(type, flag, kind, member, placeholder, help) \
    { flag, kind, offsetof(type, conditions.member), placeholder, NULL, help, .once = (kind) != OPTION_LIST }
#define CONDITION_OPTIONS(type)                                                                              \
    CONDITION(type, "id", OPTION_LIST, ids, "ID", "Only this message. May be repeated."),                    \
        CONDITION(type, "state", OPTION_TEXT, state, "STATE", "Only available, in-flight or delayed ones."), \
        CONDITION(type, "text", OPTION_TEXT, text, "TEXT", "Only those whose body contains this."),          \
        CONDITION(type, "pattern", OPTION_TEXT, pattern, "JSON",                                             \
                  "Only JSON bodies that match this filter pattern."),                                       \
        CONDITION(type, "attribute", OPTION_TEXT, attribute, "NAME[=VALUE]",                                 \
                  "Only those with this message attribute."),                                                \
        CONDITION(type, "group", OPTION_TEXT, group, "GROUP", "Only those of this message group.")

/* An input that holds the queue's URL and the conditions. NULL on failure. */
struct value *remote_search_input(const struct remote_queue *q, const struct conditions *conditions);
bool conditions_given(const struct conditions *conditions);
/* For the API's State. */
struct slice state_word(struct slice state);

enum { RECEIVE_MAX = 10, WAIT_S_LONGEST = 20 };

/* For a ReceiveMessage that asks for all attributes. A negative visibility is the queue's own. */
struct value *remote_receive_input(const struct remote_queue *q, struct arena *a, int64_t max, int64_t wait_s,
                                   int64_t visibility_s);
