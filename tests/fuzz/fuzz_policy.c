/* A policy of each kind, parsed and then evaluated. What follows a NUL is the value of every condition key.
 */
#include "auth/policy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct asking {
    struct policy_question question;
    struct slice value;
};

static const struct value *any_key(struct policy_question *question, UNUSED struct slice name) {
    struct slice value = CONTAINER_OF(question, struct asking, question)->value;
    return value.ptr ? value_new_text(question->arena, value) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct policy_principal who = {S("000000000000"), S("arn:aws:iam::000000000000:user/alice")};
    struct arena arena = {0};
    struct slice value = slice_at(data, size), text = NO_SLICE;
    slice_next(&value, 0, &text);
    struct asking asking = {
        {&arena, &who, S("sqs:sendmessage"), S("arn:aws:sqs:r:000000000000:orders"), any_key}, value};
    for (enum policy_kind kind = POLICY_IDENTITY; kind <= POLICY_TRUST; kind++) {
        struct error error;
        bool parses = policy_parse(&arena, text, kind, &error);
        enum verdict verdict = policy_evaluate(policy_load(&arena, text, kind), &asking.question);
        ASSERT(parses || (error.kind == &ERROR_MALFORMED && verdict == VERDICT_DENIES));
    }
    arena_free(&arena);
    return 0;
}
