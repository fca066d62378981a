/* A message's attributes. They are kept sorted by name in the encoding that their MD5 is taken over, so a
 * digest needs no further work. */
#pragma once

#include "base/error.h"
#include "base/value.h"
#include "broker/messages.h"

enum { MESSAGE_ATTRIBUTES_MAX = 10 };

struct message_attribute {
    struct slice name, type, value;
    bool binary;
};

struct checked_attributes {
    struct slice as_sent; /* what the sender's digest covers */
    struct slice stored;  /* with its numbers normalised */
    size_t size;          /* what counts toward the message's size */
};

/* `map` has MESSAGE_ATTRIBUTE_SHAPE entries, and may be NULL. */
MUST_USE bool message_attributes_check(struct arena *a, const struct value *map,
                                       struct checked_attributes *checked, struct error *error);

/* The faults that topics have words of their own for. */
enum attribute_fault {
    ATTRIBUTE_OTHER_FAULT,
    ATTRIBUTE_NAME_TOO_LONG,
    ATTRIBUTE_LEADING_DOT,
    ATTRIBUTE_TRAILING_DOT,
    ATTRIBUTE_TWO_DOTS,
    ATTRIBUTE_UNKNOWN_TYPE,
    ATTRIBUTE_NO_VALUE,
};

/* One entry of such a map. `stored` has its number normalised. *fault is set only for those named above. */
MUST_USE bool message_attribute_check(struct arena *a, const struct value *given,
                                      struct message_attribute *sent, struct message_attribute *stored,
                                      enum attribute_fault *fault, struct error *error);
/* What an unchecked map counts toward a message's size. */
size_t message_attributes_size(const struct value *map);

/* Sorts them. */
struct slice message_attributes_encode(struct arena *a, struct message_attribute *attributes, size_t count);
/* Takes the next from an encoding; false at its end. */
bool message_attribute_next(struct slice *rest, struct message_attribute *attribute);
/* Those that a receive's MessageAttributeNames ask for. */
struct slice message_attributes_select(struct arena *a, struct slice encoded, const struct value *names);
/* As a MessageAttributes map, which borrows from `encoded`. */
struct value *message_attributes_value(struct arena *a, struct slice encoded);

/* The digests in one reply, which are quicker taken together. Set only the arena. */
struct attribute_digests {
    struct arena *arena;
    size_t count;
    struct slice encoded[2 * BATCH_MAX]; /* a message's own attributes, and the system's */
    struct value *members[2 * BATCH_MAX];
};
/* Adds the member, unless there are no attributes. It has its text once the digests are finished. */
void attribute_digests_add(struct attribute_digests *d, struct value *result, const char *key,
                           struct slice encoded);
void attribute_digests_finish(struct attribute_digests *d);
