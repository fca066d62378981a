/* From an access key to an identity and a secret. */
#include "api/access/credentials.h"

#include "api/access/inquiry.h"
#include "api/iam/entities.h"
#include "auth/verifier.h"
#include "base/encoding.h"
#include "base/json.h"

#define TEMPORARY_PREFIX "ASIA"
#define LENT_PREFIX TEMPORARY_PREFIX "0" /* which is not a character of random ids */

static const struct error_kind ERROR_EXPIRED_TOKEN = {"ExpiredToken",
                                                      "com.amazon.coral.service#ExpiredTokenException", 403};

struct loan {
    struct table_link link;
    char key_id[KEY_ID_LEN];
};

/* A key that is unknown has no secret. */
struct key {
    struct identity identity;
    struct slice secret;
};

static struct slice temporary_secret(struct broker *b, struct arena *a, struct slice key_id) {
    uint8_t key[KEY_LEN], mac[SHA256_LEN];
    broker_derive_key(b, "session secrets", key);
    hmac(slice_at(key, KEY_LEN), key_id, mac);
    return arena_copy(a, base64_encode(a, slice_at(mac, SECRET_BYTES)));
}

static struct credentials issue(struct broker *b, struct arena *a, const struct identity *identity,
                                bool lent) {
    uint8_t key[KEY_LEN];
    struct slice key_id = random_id(a, lent ? LENT_PREFIX : TEMPORARY_PREFIX, KEY_ID_LEN);
    struct value *content = identity_to_value(a, identity);
    struct slice plain = json_text(a, content);
    char *box = arena_alloc(a, plain.len + BOX_OVERHEAD);
    broker_derive_key(b, "session tokens", key);
    box_seal(key, key_id, plain, box);
    return (struct credentials){key_id, temporary_secret(b, a, key_id),
                                arena_copy(a, base64_encode(a, slice_at(box, plain.len + BOX_OVERHEAD)))};
}

struct credentials credentials_issue(struct broker *b, struct arena *a, const struct identity *identity) {
    ASSERT(identity->expires_ms);
    return issue(b, a, identity, false);
}

/* Under loans_lock. */
static struct loan *find_loan(struct access *access, struct slice key_id) {
    struct table_link *link = table_find(&access->loans, keyed_hash(access->hash_key, key_id));
    while (link && !slice_equal(key_id, slice_at(CONTAINER_OF(link, struct loan, link)->key_id, KEY_ID_LEN)))
        link = table_find_next(link);
    return TABLE_ITEM(link, struct loan, link);
}

struct credentials access_lend(struct api *api, struct arena *a, const struct identity *identity) {
    struct access *access = api_access(api);
    ASSERT(identity->kind != IDENTITY_SERVER);
    struct credentials credentials = issue(access->server->broker, a, identity, true);
    struct loan *loan = NEW(struct loan);
    memcpy(loan->key_id, credentials.key_id.ptr, KEY_ID_LEN);
    pthread_mutex_lock(&access->loans_lock);
    table_add(&access->loans, &loan->link, keyed_hash(access->hash_key, credentials.key_id));
    pthread_mutex_unlock(&access->loans_lock);
    return credentials;
}

bool access_is_lent(struct slice key_id) { return slice_starts_with(key_id, S(LENT_PREFIX)); }

void access_withdraw(struct api *api, struct slice key_id) {
    struct access *access = api_access(api);
    pthread_mutex_lock(&access->loans_lock);
    struct loan *loan = find_loan(access, key_id);
    if (loan) table_remove(&access->loans, &loan->link);
    access->withdrawals++;
    pthread_mutex_unlock(&access->loans_lock);
    free(loan);
}

void loans_free(struct access *access) {
    for (size_t i = 0; i < access->loans.bucket_count; i++) {
        for (struct table_link *link = access->loans.buckets[i], *next; link; link = next) {
            next = link->next;
            free(CONTAINER_OF(link, struct loan, link));
        }
    }
    table_free(&access->loans);
}

static bool is_on_loan(struct access *access, struct slice key_id) {
    pthread_mutex_lock(&access->loans_lock);
    bool found = find_loan(access, key_id);
    pthread_mutex_unlock(&access->loans_lock);
    return found;
}

static struct key temporary_key(struct access *access, struct arena *a, struct slice key_id,
                                struct slice token) {
    struct broker *b = access->server->broker;
    struct error ignored;
    uint8_t key[KEY_LEN];
    struct slice box;
    if (!base64_decode(a, token, &box) || box.len < BOX_OVERHEAD) return (struct key){0};
    char *plain = arena_alloc(a, box.len);
    broker_derive_key(b, "session tokens", key);
    if (!box_open(key, key_id, box, plain)) return (struct key){0};
    const struct value *content = json_parse(a, slice_at(plain, box.len - BOX_OVERHEAD), &ignored);
    if (access_is_lent(key_id) && !is_on_loan(access, key_id)) return (struct key){0};
    struct identity identity = identity_from_value(content);
    if (rights_load(access->server, a, &identity)->lapsed) return (struct key){0};
    return (struct key){identity, temporary_secret(b, a, key_id)};
}

static struct key users_key(struct broker *b, struct arena *a, struct slice key_id) {
    const struct document *key = catalog_get(b, a, ACCESS_KEY_KIND, key_id),
                          *user = key ? entity_get(b, a, &USER, value_text(key->value, "User")) : NULL;
    if (!user || !value_bool(key->value, "Active", false)) return (struct key){0};
    return (struct key){
        {IDENTITY_USER, value_text(user->value, "Id"), value_text(user->value, "Name"), key->name},
        value_text(key->value, "Secret")};
}

bool check_still_valid(const struct api_options *server, const struct identity *identity, bool lapsed,
                       struct error *error) {
    if (lapsed) return refuse_unknown_key(error);
    return !identity->expires_ms || broker_wall_ms(server->broker) < identity->expires_ms ||
           refuse(error, &ERROR_EXPIRED_TOKEN, "The security token included in the request is expired");
}

bool access_find_key(struct api *api, struct executor *executor, struct arena *holder, struct slice key_id,
                     struct slice token, struct identity *identity, struct slice *secret,
                     struct error *error) {
    struct access *access = api_access(api);
    const struct api_options *server = access->server;
    if (server->root_key_id && secret_equal(key_id, slice_of(server->root_key_id))) {
        *identity = api_root(api);
        *secret = slice_of(server->root_secret);
        return true;
    }
    /* A token left in the environment beside a permanent key does no harm. */
    if (!slice_starts_with(key_id, S(TEMPORARY_PREFIX))) token = NO_SLICE;
    struct memo *memo = memo_of(access, executor, holder, (struct slice[]){key_id, token}, 2);
    if (!memo->thing) {
        struct key *found = ARENA_NEW(memo->arena, struct key);
        *found = token.len ? temporary_key(access, memo->arena, key_id, token)
                           : users_key(server->broker, memo->arena, key_id);
        memo->thing = found;
    }
    const struct key *key = memo->thing;
    *identity = key->identity;
    *secret = key->secret;
    return check_still_valid(server, identity, !secret->ptr, error);
}
