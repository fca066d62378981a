/* A doubly linked list whose links live inside its items. All zeroes is an empty one. */
#pragma once

#include "base/core.h"

struct link {
    struct link *previous, *next;
};

struct list {
    struct link *first, *last;
};

/* The loop's body may remove or free the current link. */
#define LIST_EACH(item, list)                                                                       \
    for (struct link *item = (list)->first, *item##_next; item && (item##_next = item->next, true); \
         item = item##_next)

static inline void list_push(struct list *list, struct link *link) {
    *link = (struct link){.previous = list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

static inline void list_remove(struct list *list, struct link *link) {
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
}
