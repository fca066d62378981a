#include "api/sns/delivery_policy.h"

#include <math.h>

#include "api/sns/errors.h"
#include "base/json.h"

enum { RETRIES_MAX = 100, DELAY_S_MAX = 3600, RECEIVES_PER_SECOND_MAX = 1000000, CONTENT_TYPE_MAX = 128 };

static const struct retry_policy DEFAULT_RETRY = {.min_delay_s = 20, .max_delay_s = 20, .retries = 3};
static const char *const BACKOFF_NAMES[BACKOFFS] = {"linear", "arithmetic", "geometric", "exponential"};

static const struct {
    const char *name;
    size_t offset;
    int min, max;
} NUMBERS[] = {
    {"minDelayTarget", offsetof(struct retry_policy, min_delay_s), 1, DELAY_S_MAX},
    {"maxDelayTarget", offsetof(struct retry_policy, max_delay_s), 1, DELAY_S_MAX},
    {"numRetries", offsetof(struct retry_policy, retries), 0, RETRIES_MAX},
    {"numMaxDelayRetries", offsetof(struct retry_policy, max_delay_retries), 0, RETRIES_MAX},
    {"numNoDelayRetries", offsetof(struct retry_policy, no_delay_retries), 0, RETRIES_MAX},
    {"numMinDelayRetries", offsetof(struct retry_policy, min_delay_retries), 0, RETRIES_MAX},
};

static const struct part_names {
    const char *retry, *sickly, *throttle, *request;
} PARTS[] = {
    [OF_TOPIC] = {"defaultHealthyRetryPolicy", "defaultSicklyRetryPolicy", "defaultThrottlePolicy",
                  "defaultRequestPolicy"},
    [OF_SUBSCRIPTION] = {"healthyRetryPolicy", "sicklyRetryPolicy", "throttlePolicy", "requestPolicy"},
};

static int *number_in(struct retry_policy *retry, size_t index) {
    return (int *)((char *)retry + NUMBERS[index].offset);
}

/* The schedule. */

static int backoff_delay_s(const struct retry_policy *retry, int step, int steps) {
    if (step == 0) return retry->min_delay_s;
    double min = retry->min_delay_s, span = retry->max_delay_s - min, share = (double)step / (steps - 1);
    switch (retry->backoff) {
    case BACKOFF_GEOMETRIC: return (int)lround(min * pow(retry->max_delay_s / min, share));
    case BACKOFF_ARITHMETIC: share *= (step + 1.0) / steps; break;
    case BACKOFF_EXPONENTIAL: share = (exp2(step) - 1) / (exp2(steps - 1) - 1); break;
    default: break;
    }
    return (int)lround(min + span * share);
}

int retry_delay_s(const struct retry_policy *retry, uint32_t attempt) {
    if (attempt > (uint32_t)retry->retries) return NO_MORE_RETRIES;
    int before = retry->no_delay_retries + retry->min_delay_retries;
    int step = (int)attempt - 1 - before, steps = retry->retries - before - retry->max_delay_retries;
    if ((int)attempt <= retry->no_delay_retries) return 0;
    return step < 0       ? retry->min_delay_s
           : step < steps ? backoff_delay_s(retry, step, steps)
                          : retry->max_delay_s;
}

struct delivery_policy delivery_policy_effective(const struct delivery_policy *topic,
                                                 const struct delivery_policy *subscription) {
    struct delivery_policy policy = *topic;
    if (subscription && !topic->forbids_overrides) {
        if (subscription->retry) policy.retry = subscription->retry;
        if (subscription->receives_per_second) policy.receives_per_second = subscription->receives_per_second;
        if (subscription->content_type.ptr) policy.content_type = subscription->content_type;
    }
    if (!policy.retry) policy.retry = &DEFAULT_RETRY;
    if (!policy.content_type.ptr) policy.content_type = S("text/plain; charset=UTF-8");
    return policy;
}

/* Reading. Each part is taken out of the tree, so what is left over is unknown. */

/* NULL if it is absent or null. */
static struct value *take(struct value *object, const char *name) {
    struct value *member = value_get(object, name);
    value_remove(object, member);
    return member && member->type != VALUE_NULL ? member : NULL;
}

static bool check_used_up(const struct value *object, struct error *error) {
    if (object && object->type != VALUE_OBJECT)
        return refuse_parameter(error, "%.*s must be a JSON object",
                                SLICE_ARG(object->key.ptr ? object->key : S("It")));
    return !value_count(object) ||
           refuse_parameter(error, "Unrecognized field \"%.*s\"", SLICE_ARG(object->first->key));
}

static bool take_number(struct value *object, const char *name, int min, int max, int *number,
                        struct error *error) {
    const struct value *given = take(object, name);
    if (!given) return true;
    int64_t n = given->type == VALUE_INT ? given->integer : 0;
    if (!(given->type == VALUE_INT || slice_to_int(value_as_text(given), &n)) || n < min || n > max)
        return refuse_parameter(error, "%s must be a whole number from %d to %d", name, min, max);
    *number = (int)n;
    return true;
}

static bool check_schedule(const struct retry_policy *retry, struct error *error) {
    if (retry->min_delay_s > retry->max_delay_s)
        return refuse_parameter(error, "minDelayTarget must not be above maxDelayTarget");
    if (retry->no_delay_retries + retry->min_delay_retries + retry->max_delay_retries > retry->retries)
        return refuse_parameter(error, "numRetries must be at least the retries of all phases together");
    int total_s = 0;
    for (int attempt = 1; attempt <= retry->retries; attempt++)
        total_s += retry_delay_s(retry, (uint32_t)attempt);
    return total_s <= DELAY_S_MAX ||
           refuse_parameter(error, "Total delay from all retries is %d seconds, over the limit of %d",
                            total_s, DELAY_S_MAX);
}

static bool read_retry(struct value *object, struct retry_policy *retry, struct error *error) {
    *retry = DEFAULT_RETRY;
    for (size_t i = 0; i < COUNT_OF(NUMBERS); i++)
        if (!take_number(object, NUMBERS[i].name, NUMBERS[i].min, NUMBERS[i].max, number_in(retry, i), error))
            return false;
    const struct value *backoff = take(object, "backoffFunction");
    while (backoff && !slice_equal_nocase(value_as_text(backoff), slice_of(BACKOFF_NAMES[retry->backoff])))
        if (++retry->backoff == BACKOFFS)
            return refuse_parameter(error,
                                    "backoffFunction must be linear, arithmetic, geometric or exponential");
    return check_used_up(object, error) && check_schedule(retry, error);
}

static bool read_request(struct value *object, struct delivery_policy *policy, struct error *error) {
    const struct value *given = take(object, "headerContentType");
    struct slice type = policy->content_type = value_as_text(given);
    bool valid = !given || (type.len <= CONTENT_TYPE_MAX && slice_contains(type, S("/")));
    for (size_t i = 0; valid && i < type.len; i++) valid = type.ptr[i] >= ' ' && type.ptr[i] <= '~';
    return valid ? check_used_up(object, error)
                 : refuse_parameter(error, "headerContentType must be a media type");
}

static bool take_flag(struct value *object, const char *name, bool *flag, struct error *error) {
    const struct value *given = take(object, name);
    *flag = given && given->type == VALUE_BOOL && given->boolean;
    return !given || given->type == VALUE_BOOL || refuse_parameter(error, "%s must be true or false", name);
}

bool delivery_policy_read(struct arena *a, struct slice text, enum policy_owner owner,
                          struct delivery_policy *policy, struct error *error) {
    *policy = (struct delivery_policy){0};
    if (!text.len) return true;
    struct value *root = json_parse(a, text, error);
    if (!root) return refuse_under(error, "failed to parse JSON. ");
    struct value *parts = owner == OF_TOPIC ? take(root, "http") : root;
    struct value *retry = take(parts, PARTS[owner].retry), *throttle = take(parts, PARTS[owner].throttle);
    if (retry) {
        struct retry_policy *read = ARENA_NEW(a, struct retry_policy);
        if (!read_retry(retry, read, error)) return false;
        policy->retry = read;
    }
    /* Amazon has retired these two, but still shows them. */
    take(parts, PARTS[owner].sickly);
    take(parts, "guaranteed");
    return take_number(throttle, "maxReceivesPerSecond", 1, RECEIVES_PER_SECOND_MAX,
                       &policy->receives_per_second, error) &&
           check_used_up(throttle, error) && read_request(take(parts, PARTS[owner].request), policy, error) &&
           (owner != OF_TOPIC ||
            take_flag(parts, "disableSubscriptionOverrides", &policy->forbids_overrides, error)) &&
           check_used_up(parts, error) && check_used_up(root, error);
}

/* Writing. */

/* A subscription shows a part that is not set as null, and a topic leaves it out. NULL for such a part. */
static struct value *add_part(struct arena *a, struct value *parts, enum policy_owner owner, const char *name,
                              bool set) {
    if (set) return value_add(a, parts, name, VALUE_OBJECT);
    if (owner != OF_TOPIC) value_add(a, parts, name, VALUE_NULL);
    return NULL;
}

struct slice delivery_policy_write(struct arena *a, const struct delivery_policy *policy,
                                   enum policy_owner owner) {
    struct value *root = value_new(a, VALUE_OBJECT), *part;
    struct value *parts = owner == OF_TOPIC ? value_add(a, root, "http", VALUE_OBJECT) : root;
    if ((part = add_part(a, parts, owner, PARTS[owner].retry, policy->retry))) {
        struct retry_policy retry = *policy->retry;
        for (size_t i = 0; i < COUNT_OF(NUMBERS); i++)
            value_add_int(a, part, NUMBERS[i].name, *number_in(&retry, i));
        value_add_text(a, part, "backoffFunction", slice_of(BACKOFF_NAMES[retry.backoff]));
    }
    add_part(a, parts, owner, PARTS[owner].sickly, false);
    if (owner == OF_TOPIC)
        value_add_bool(a, parts, "disableSubscriptionOverrides", policy->forbids_overrides);
    if ((part = add_part(a, parts, owner, PARTS[owner].throttle, policy->receives_per_second)))
        value_add_int(a, part, "maxReceivesPerSecond", policy->receives_per_second);
    if ((part = add_part(a, parts, owner, PARTS[owner].request, policy->content_type.ptr)))
        value_add_text(a, part, "headerContentType", policy->content_type);
    if (owner == OF_SUBSCRIPTION) value_add_bool(a, parts, "guaranteed", false);
    return json_text(a, root);
}
