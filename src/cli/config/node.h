/* What each value of a tree is part of. Private to tree.c and tree_parse.c. */
#pragma once

#include "cli/config/tree.h"

struct node {
    struct value value;
    const struct node *parent; /* where it was written, which for an alias's children is under the anchor */
    const char *path;
    uint32_t line;   /* of its key, if it has one */
    uint32_t weight; /* its share of TREE_BYTES_MAX, with all below it */
    uint8_t height;  /* 0 for a scalar */
    bool plain;      /* a scalar with no quotes and no tag */
};

static inline const struct node *node_of(const struct value *value) { return (const struct node *)value; }
