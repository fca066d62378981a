/* Builds a tree from libyaml's events. */
#include <yaml.h>

#include "base/bytes.h"
#include "base/crypto.h"
#include "base/table.h"
#include "cli/config/node.h"

struct parser {
    yaml_parser_t yaml;
    yaml_event_t event; /* the current one */
    struct arena *arena;
    const char *path;
    struct slice text;
    size_t weight;      /* of all nodes so far */
    struct table names; /* of struct name */
    uint8_t hash_key[HASH_KEY_LEN];
    struct error *error;
};

/* A key of the mapping `scope`, or an anchor if that is NULL. */
struct name {
    struct table_link link;
    const struct node *scope, *node;
    struct slice text;
};

/* Added, with no node, if it is new. */
static struct name *intern(struct parser *p, const struct node *scope, struct slice text) {
    uint64_t hash = keyed_hash(p->hash_key, text) ^ scramble((uintptr_t)scope);
    for (struct table_link *link = table_find(&p->names, hash); link; link = table_find_next(link)) {
        struct name *name = TABLE_ITEM(link, struct name, link);
        if (name->scope == scope && slice_equal(name->text, text)) return name;
    }
    struct name *name = ARENA_NEW(p->arena, struct name);
    *name = (struct name){.scope = scope, .text = text};
    table_add(&p->names, &name->link, hash);
    return name;
}

/* What an editor does not show, and libyaml's messages do not name. */
static const char *invisible_cause(struct slice text) {
    if (slice_contains(text, S("\n\t"))) return " Indent with spaces, not tabs.";
    return slice_contains(text, S("\xc2\xa0"))
               ? " The file has no-break spaces (U+00A0), which YAML takes as text."
               : "";
}

static bool refuse_syntax(struct parser *p) {
    const yaml_parser_t *y = &p->yaml;
    size_t line = y->problem_mark.line + 1;
    if (y->error == YAML_READER_ERROR) /* which has an offset instead of a mark */
        for (size_t i = 0; i < MIN(y->problem_offset, p->text.len); i++) line += p->text.ptr[i] == '\n';
    error_set(p->error, &ERROR_MALFORMED, "%s:%zu: Not valid YAML: %s", p->path, line,
              y->problem ? y->problem : "out of memory");
    if (y->context)
        error_set(p->error, &ERROR_MALFORMED, "%s, %s that starts on line %zu", p->error->message, y->context,
                  y->context_mark.line + 1);
    return refuse(p->error, &ERROR_MALFORMED, "%s.%s", p->error->message, invisible_cause(p->text));
}

static bool advance(struct parser *p) {
    yaml_event_delete(&p->event);
    return yaml_parser_parse(&p->yaml, &p->event) || refuse_syntax(p);
}

/* A null, on the current event's line. */
static struct node *new_node(struct parser *p, const struct node *parent) {
    struct node *node = ARENA_NEW(p->arena, struct node);
    *node = (struct node){.parent = parent, .path = p->path, .line = (uint32_t)p->event.start_mark.line + 1};
    return node;
}

static bool add_weight(struct parser *p, const struct node *node, size_t bytes) {
    p->weight += bytes;
    return p->weight <= TREE_BYTES_MAX ||
           tree_refuse(p->error, &node->value, "With its aliases expanded, the file needs over %d MiB.",
                       TREE_BYTES_MAX / MIB);
}

static bool check_depth(struct parser *p, const struct node *node, int depth) {
    return depth <= TREE_DEPTH_MAX ||
           tree_refuse(p->error, &node->value, "Nested over %d levels deep.", TREE_DEPTH_MAX);
}

static void adopt(struct node *parent, struct node *child) {
    value_append(&parent->value, child->value.key, &child->value);
    parent->height = MAX(parent->height, child->height + 1);
}

static struct slice scalar_text(struct parser *p) {
    return arena_copy(p->arena, slice_at(p->event.data.scalar.value, p->event.data.scalar.length));
}

static bool read_scalar(struct parser *p, struct node *node) {
    struct slice text = scalar_text(p);
    node->plain = p->event.data.scalar.plain_implicit;
    if (node->plain && (!text.len || slice_is(text, "~") || slice_equal_nocase(text, S("null")))) return true;
    node->value.type = VALUE_TEXT;
    node->value.text = text;
    return add_weight(p, node, text.len);
}

static bool read_alias(struct parser *p, struct node *node, int depth) {
    struct slice anchor = arena_copy(p->arena, slice_of((const char *)p->event.data.alias.anchor));
    const struct node *target = intern(p, NULL, anchor)->node;
    if (!target)
        return tree_refuse(p->error, &node->value, "No anchor &%s is complete before this alias.",
                           anchor.ptr);
    struct slice key = node->value.key;
    node->value = target->value;
    node->value.key = key;
    node->plain = target->plain;
    node->height = target->height;
    return check_depth(p, node, depth + node->height) && add_weight(p, node, target->weight);
}

static bool read_node(struct parser *p, struct node *node, int depth);

static bool read_sequence(struct parser *p, struct node *list, int depth) {
    list->value.type = VALUE_LIST;
    while (advance(p)) {
        if (p->event.type == YAML_SEQUENCE_END_EVENT) return true;
        struct node *item = new_node(p, list);
        if (!read_node(p, item, depth + 1)) return false;
        adopt(list, item);
    }
    return false;
}

/* Adds the members of `source` that the mapping does not have yet. */
static bool merge_one(struct parser *p, struct node *mapping, const struct value *source) {
    if (source->type != VALUE_OBJECT) return tree_refuse(p->error, source, "Only mappings can be merged.");
    VALUE_EACH(member, source) {
        struct name *name = intern(p, mapping, member->key);
        if (name->node) continue;
        struct node *copy = ARENA_NEW(p->arena, struct node);
        *copy = *node_of(member);
        copy->parent = mapping;
        name->node = copy;
        adopt(mapping, copy);
    }
    return true;
}

static bool merge(struct parser *p, struct node *mapping, const struct value *sources) {
    if (sources->type != VALUE_LIST) return merge_one(p, mapping, sources);
    VALUE_EACH(source, sources) {
        if (!merge_one(p, mapping, source)) return false;
    }
    return true;
}

static bool read_key(struct parser *p, struct node *member) {
    if (p->event.type != YAML_SCALAR_EVENT)
        return tree_refuse(p->error, &member->value, "A key must be plain or quoted text.");
    member->value.key = scalar_text(p);
    struct name *name = intern(p, member->parent, member->value.key);
    if (name->node)
        return tree_refuse(p->error, &member->value, "Duplicate key; the first is on line %u.",
                           name->node->line);
    name->node = member;
    return add_weight(p, member, sizeof *name + member->value.key.len);
}

static bool read_mapping(struct parser *p, struct node *mapping, int depth) {
    const struct value *merged = NULL;
    mapping->value.type = VALUE_OBJECT;
    while (advance(p)) {
        if (p->event.type == YAML_MAPPING_END_EVENT) return !merged || merge(p, mapping, merged);
        struct node *member = new_node(p, mapping);
        if (!read_key(p, member)) return false;
        bool merges = p->event.data.scalar.plain_implicit && slice_is(member->value.key, "<<");
        if (!advance(p) || !read_node(p, member, depth + 1)) return false;
        if (merges)
            merged = &member->value;
        else
            adopt(mapping, member);
    }
    return false;
}

static void read_properties(const yaml_event_t *event, const char **anchor, const char **tag) {
#define PROPERTIES_OF(kind) \
    (*anchor = (const char *)event->data.kind.anchor, *tag = (const char *)event->data.kind.tag)
    switch (event->type) {
    case YAML_SCALAR_EVENT: PROPERTIES_OF(scalar); break;
    case YAML_SEQUENCE_START_EVENT: PROPERTIES_OF(sequence_start); break;
    case YAML_MAPPING_START_EVENT: PROPERTIES_OF(mapping_start); break;
    default: *anchor = *tag = NULL;
    }
}

static bool read_content(struct parser *p, struct node *node, int depth) {
    switch (p->event.type) {
    case YAML_SCALAR_EVENT: return read_scalar(p, node);
    case YAML_ALIAS_EVENT: return read_alias(p, node, depth);
    case YAML_SEQUENCE_START_EVENT: return read_sequence(p, node, depth);
    default: return read_mapping(p, node, depth);
    }
}

/* From the node's first event to its last. */
static bool read_node(struct parser *p, struct node *node, int depth) {
    const char *anchor, *tag;
    read_properties(&p->event, &anchor, &tag);
    /* Such as CloudFormation's !Ref: dropping it would change the meaning in silence. */
    if (tag && strcmp(tag, YAML_STR_TAG) != 0)
        return tree_refuse(p->error, &node->value, "The tag %s is not supported.", tag);
    struct slice name = arena_copy(p->arena, slice_of(anchor));

    size_t weight_before = p->weight;
    if (!check_depth(p, node, depth) || !add_weight(p, node, sizeof *node) || !read_content(p, node, depth))
        return false;
    node->weight = (uint32_t)(p->weight - weight_before);
    if (name.ptr) intern(p, NULL, name)->node = node;
    return true;
}

/* Empty documents, as a stray "---" makes, are passed over. */
static const struct value *read_stream(struct parser *p) {
    const struct value *root = &new_node(p, NULL)->value;
    while (advance(p)) {
        if (p->event.type == YAML_STREAM_END_EVENT) return root;
        if (p->event.type != YAML_DOCUMENT_START_EVENT) continue;
        if (!advance(p)) return NULL;
        struct node *document = new_node(p, NULL);
        if (!read_node(p, document, 0)) return NULL;
        if (document->value.type == VALUE_NULL) continue;
        if (root->type != VALUE_NULL) {
            tree_blame(p->error, &document->value,
                       "A second document starts here; the file may hold only one.");
            return NULL;
        }
        root = &document->value;
    }
    return NULL;
}

const struct value *tree_parse(struct arena *a, const char *path, struct slice text, struct error *error) {
    struct parser p = {.arena = a, .path = path, .text = text, .error = error};
    random_bytes(p.hash_key, sizeof p.hash_key);
    ASSERT(yaml_parser_initialize(&p.yaml));
    yaml_parser_set_input_string(&p.yaml, (const unsigned char *)text.ptr, text.len);
    const struct value *root = read_stream(&p);
    yaml_event_delete(&p.event);
    yaml_parser_delete(&p.yaml);
    table_free(&p.names);
    return root;
}
