#include "cluster/fitness.h"

#include "base/json.h"

static bool is_recent(struct slice version) {
    struct slice major, minor;
    int64_t a, b;
    return slice_next(&version, '.', &major) && slice_next(&version, '.', &minor) &&
           slice_to_int(major, &a) && slice_to_int(minor, &b) && (a > 2 || (a == 2 && b >= 14));
}

static bool check_version(const struct value *answer, struct error *error) {
    const struct value *server = value_get(answer, "server");
    return is_recent(value_text(server, "ver")) ||
           refuse(error, &ERROR_INTERNAL,
                  "The NATS server %.*s has version %.*s. Sluice needs 2.14 or later: earlier ones can lose "
                  "acknowledged writes.",
                  SLICE_ARG(value_text(server, "name")), SLICE_ARG(value_text(server, "ver")));
}

static bool check_sync(const struct value *answer, struct error *error) {
    const struct value *data = value_get(answer, "data");
    return value_bool(data, "disabled", false) ||
           value_bool(value_get(data, "config"), "sync_always", false) ||
           refuse(error, &ERROR_INTERNAL,
                  "The NATS server %.*s acknowledges writes before they are on disk. Set 'sync_interval: "
                  "always' "
                  "in its jetstream block.",
                  SLICE_ARG(value_text(value_get(answer, "server"), "name")));
}

bool check_servers(struct nats *nats, struct error *error) {
    if (nats_payload_max(nats) < STREAM_PAYLOAD_MIN)
        return refuse(error, &ERROR_INTERNAL,
                      "NATS has a max_payload of %zu bytes, and Sluice needs at least %d.",
                      nats_payload_max(nats), STREAM_PAYLOAD_MIN);
    struct arena a = {0};
    const struct value *answers = nats_survey(nats, &a, &WHO_IS_THERE, STREAM_REPLICAS);
    bool ok = answers->count || refuse(error, &ERROR_UNAVAILABLE, "No NATS server has told its version.");
    VALUE_EACH(answer, answers) ok = ok && check_version(answer, error);
    arena_free(&a);
    return ok;
}

static void lower(int64_t *room, int64_t limit) {
    if (limit > 0) *room = MIN(*room, limit);
}

/* An account's limit counts every replica, unless it is one for three-replica streams alone. */
bool check_account(struct nats *nats, int64_t *room, struct error *error) {
    struct arena a = {0};
    const struct value *info = nats_ask(nats, &a, &(struct nats_request){"$JS.API.INFO", S("")}, error);
    const struct value *tier = value_get(value_get(info, "tiers"), "R3");
    lower(room, value_int(value_get(info, "limits"), "max_storage", 0) / STREAM_REPLICAS);
    lower(room, value_int(value_get(tier, "limits"), "max_storage", 0));
    bool ok = info && (!value_get(info, "error") ||
                       refuse(error, &ERROR_UNAVAILABLE, "JetStream says: %.*s",
                              SLICE_ARG(value_text(value_get(info, "error"), "description"))));
    arena_free(&a);
    return ok;
}

bool check_settings_of_servers(struct nats *as_system, int64_t *room, struct error *error) {
    struct arena a = {0};
    const struct value *answers = nats_survey(
        as_system, &a, &(struct nats_request){"$SYS.REQ.SERVER.PING.JSZ", S("")}, STREAM_REPLICAS);
    bool ok =
        answers->count ||
        refuse(error, &ERROR_UNAVAILABLE,
               "No NATS server has told its settings. Is the system login that of NATS's system account?");
    VALUE_EACH(answer, answers) {
        ok = ok && check_sync(answer, error);
        lower(room, value_int(value_get(value_get(answer, "data"), "config"), "max_storage", 0));
    }
    arena_free(&a);
    return ok;
}

bool check_stream(const struct value *config, struct error *error) {
    /* An absent setting has its default, which is the one needed. */
    static const char *const NEEDED[][2] = {
        {"storage", "\"file\""}, {"retention", "\"limits\""}, {"discard", "\"new\""},
        {"max_age", "0"},        {"max_msgs", "-1"},          {"max_msgs_per_subject", "-1"},
        {"max_msg_size", "-1"},  {"allow_direct", "true"},    {"persist_mode", "\"default\""},
        {"sealed", "false"},     {"deny_purge", "false"},
    };
    struct slice name = value_text(config, "name");
    int64_t replicas = value_int(config, "num_replicas", 1);
    if (replicas < STREAM_REPLICAS)
        return refuse(error, &ERROR_INTERNAL,
                      "The stream %.*s has %d replica(s), and Sluice needs at least %d.", SLICE_ARG(name),
                      (int)replicas, STREAM_REPLICAS);
    struct arena a = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(NEEDED); i++) {
        const struct value *setting = value_get(config, NEEDED[i][0]);
        struct slice text = setting ? json_text(&a, setting) : slice_of(NEEDED[i][1]);
        ok = slice_is(text, NEEDED[i][1]) ||
             refuse(error, &ERROR_INTERNAL, "The stream %.*s has %s set to %.*s, and Sluice needs %s.",
                    SLICE_ARG(name), NEEDED[i][0], SLICE_ARG(text), NEEDED[i][1]);
    }
    arena_free(&a);
    return ok;
}
