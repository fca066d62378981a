/* A worker asks for the same few things over and over, so a thread remembers what an identity's own policies
 * last said to each. */
#include <isa-l/crc.h>

#include "api/access/inquiry.h"

enum { SLOTS = 256, QUESTION_BYTES_MAX = 176 };

struct recent_verdict {
    const struct rights *rights;
    enum verdict verdict;
    uint32_t len;
    char question[QUESTION_BYTES_MAX];
};

enum verdict verdict_of(struct policies policies, struct policy_question *question) {
    enum verdict greatest = VERDICT_SILENT;
    for (size_t i = 0; i < policies.count; i++) {
        enum verdict verdict = policy_evaluate(policies.items[i], question);
        greatest = MAX(greatest, verdict);
    }
    return greatest;
}

struct recent_verdict *recent_verdicts_new(struct arena *a) {
    return ARENA_ARRAY(a, struct recent_verdict, SLOTS);
}

/* Beside the rights, all that a verdict depends on unless it reads a key that varies. 0 if that is too long.
 */
static size_t write_question(const struct inquiry *q, char out[QUESTION_BYTES_MAX]) {
    const struct slice parts[] = {q->question.action, q->question.resource, inquiry_source_ip(q),
                                  inquiry_secure_transport(q)};
    size_t len = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].len >= QUESTION_BYTES_MAX - len) return 0;
        out[len++] = (char)(parts[i].ptr ? parts[i].len + 1 : 0);
        if (parts[i].ptr) memcpy(out + len, parts[i].ptr, parts[i].len);
        len += parts[i].len;
    }
    return len;
}

enum verdict own_verdict(struct inquiry *q) {
    const struct rights *rights = q->rights;
    char question[QUESTION_BYTES_MAX];
    size_t len = rights->recent && !q->given_keys ? write_question(q, question) : 0;
    if (!len) return verdict_of(rights->granted, &q->question);

    /* Questions that share a slot only push each other out, so the hash needs no key. */
    uint32_t hash = crc32_iscsi((unsigned char *)question, (int)len, (uint32_t)(uintptr_t)rights);
    struct recent_verdict *slot = &rights->recent[hash % SLOTS];
    if (slot->rights == rights && slice_equal(slice_at(slot->question, slot->len), slice_at(question, len)))
        return slot->verdict;

    enum verdict verdict = verdict_of(rights->granted, &q->question);
    if (q->read_varying_key) return verdict;
    *slot = (struct recent_verdict){rights, verdict, (uint32_t)len};
    memcpy(slot->question, question, len);
    return verdict;
}
