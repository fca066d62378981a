/* From checked messages to the queues of their subscribers: each message in one append, all or none. */
#pragma once

#include "api/sns/state.h"

/* One message of a publish, checked. */
struct publication {
    const struct value *entry;
    struct notification notification;   /* its message is the default one */
    const struct value *by_protocol;    /* under MessageStructure=json, the other messages */
    const struct value *filter_subject; /* the attributes as filters see them; NULL if there are none */
    bool has_bad_array;                 /* a String.Array that is none */
    size_t size;
    struct rendition *renditions; /* plan.c's */
};

/* Delivers in order, now or later, and calls `done` on the request's thread with how many were published. If
 * that is not all, the request's error says why. Fills in a FIFO message's id and sequence number. */
void fan_out(struct sns *sns, struct request *r, struct publication *publications, size_t count,
             void (*done)(struct request *, const struct publication *, size_t count, size_t published));
