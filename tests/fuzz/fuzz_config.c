/* A config file's tree, and the reading of each queue in it. */
#include "cli/config/queue_entry.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct error error = {0};
    struct api_options server = {.account = "000000000000", .region = "us-east-1"};
    struct config_pass pass = {.arena = &arena, .server = &server, .error = &error};

    const struct value *root = tree_parse(&arena, "fuzz.yaml", slice_at(data, size), &error);
    bool ok = root != NULL;
    VALUE_EACH(source, value_get(root, "queues")) {
        struct queue_entry entry;
        ok = ok && queue_entry_read(&pass, source, &entry);
    }
    ASSERT(ok || slice_starts_with(slice_of(error.message), S("fuzz.yaml:")));
    arena_free(&arena);
    return 0;
}
