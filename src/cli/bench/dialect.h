/* What differs between SQS's JSON and Query protocols. Requests are written, and replies scanned, in place:
 * building trees would cost the load generator as much as the server that shares its cores. */
#pragma once

#include "base/arena.h"

struct draft {
    struct buffer *out;
    const char *action;
    bool to_topic;
    int entry; /* of a batch, from 1; 0 outside one */
};

struct dialect {
    const char *name, *content_type;
    bool names_target; /* in an X-Amz-Target header */

    void (*begin)(struct draft *);
    void (*end)(struct draft *);
    void (*begin_entry)(struct draft *); /* after `entry` was raised */
    void (*end_entries)(struct draft *);
    /* Starts a member. The caller adds its value: a number, or escaped text between two quotes. */
    void (*member)(struct draft *, struct slice name);
    struct slice quote;
    void (*escape)(struct buffer *out, struct slice text);
    void (*add_message_attributes)(struct draft *, int count);
    const char *fifo_attribute, *all_message_attributes; /* whole members */

    /* Moves past the next field's name, to the character that opens its value. */
    bool (*next_field)(struct slice *rest, struct slice *name);
    /* From there, moves past a text value and adds what it means to `out`. */
    bool (*take_text)(struct slice *rest, struct buffer *out);
    /* Text as replies usually spell it, with the character that ends the value. */
    void (*write_as_reply)(struct buffer *out, struct slice text);
};

extern const struct dialect JSON_DIALECT, QUERY_DIALECT;
