/* Users and their access keys. */
#include "api/iam/handlers.h"
#include "base/encoding.h"

/* The config file's key comes on top of the two that the API makes. */
enum { KEYS_MADE_MAX = 2, KEYS_MAX = 4, GIVEN_KEY_BYTES_MAX = 256 };

bool iam_create_user(struct request *r) {
    struct value *user = new_entity(r);
    return user && save_and_describe(r, user);
}

bool iam_get_user(struct request *r) {
    if (r->resource) return iam_get_entity(r);
    struct value *root = value_add(r->arena, r->output, "User", VALUE_OBJECT);
    value_add_text(r->arena, root, "UserId", slice_of(r->server->account));
    value_add_text(r->arena, root, "Arn", arena_printf(r->arena, "arn:aws:iam::%s:root", r->server->account));
    return true;
}

/* A copy to edit. NULL if a reader meets a key that was deleted just now. */
static struct value *key_named(struct request *r, struct slice id) {
    const struct document *key = catalog_get(r->broker, r->arena, ACCESS_KEY_KIND, id);
    return key ? value_copy(r->arena, key->value) : NULL;
}

bool iam_update_user(struct request *r) {
    struct value *user = edit_resource(r);
    struct slice name = value_text(r->input, "NewUserName"), path = value_text(r->input, "NewPath");
    if ((name.ptr && !iam_check_name(r, "NewUserName", 1, USER.name_max)) || !check_path(r, "NewPath"))
        return false;
    if (!name.ptr) name = value_text(user, "Name");
    value_set_text(r->arena, user, "Name", name);
    if (path.ptr) value_set_text(r->arena, user, "Path", path);
    if (!access_require(r, "iam:UpdateUser", arn_of(r, &USER, user), r->resource)) return false;
    if (slice_equal_nocase(name, r->resource_name)) return save_entity(r, user);
    if (entity_get(r->broker, r->arena, &USER, name))
        return refuse(r->error, &IAM_EXISTS, "User with name %.*s already exists.", SLICE_ARG(name));

    struct change changes[2 + KEYS_MAX] = {entity_change(r, r->resource_name, NULL),
                                           entity_change(r, name, user)};
    size_t count = 2;
    VALUE_EACH(id, value_get(user, "Keys")) {
        struct value *key = key_named(r, id->text);
        value_set_text(r->arena, key, "User", name);
        changes[count++] = (struct change){ACCESS_KEY_KIND, id->text, key};
    }
    return iam_commit(r, changes, count);
}

static struct value *listed_key(const struct value *user, struct slice id) {
    VALUE_EACH(listed, value_get(user, "Keys")) {
        if (slice_equal(listed->text, id)) return listed;
    }
    return NULL;
}

static bool save_key(struct request *r, const struct value *user, struct slice id, const struct value *key) {
    struct change changes[] = {entity_change(r, r->resource_name, user), {ACCESS_KEY_KIND, id, key}};
    return iam_commit(r, changes, COUNT_OF(changes));
}

/* NULL on failure. */
static const struct value *add_key(struct request *r, struct slice id, struct slice secret, size_t keys_max) {
    struct arena *a = r->arena;
    struct value *user = edit_resource(r), *ids = value_ensure(a, user, "Keys", VALUE_LIST),
                 *key = value_new(a, VALUE_OBJECT);
    if (!listed_key(user, id)) value_add_text(a, ids, NULL, id);
    if (ids->count > keys_max) {
        error_set(r->error, &IAM_LIMIT, "Cannot exceed quota for AccessKeysPerUser: %zu", keys_max);
        return NULL;
    }
    value_add_text(a, key, "User", r->resource_name);
    value_add_text(a, key, "Secret", secret);
    value_add_bool(a, key, "Active", true);
    value_add_int(a, key, "Created", broker_wall_ms(r->broker));
    return save_key(r, user, id, key) ? key : NULL;
}

static void describe_key(struct request *r, struct slice id, const struct value *key, struct value *out) {
    value_add_text(r->arena, out, "UserName", value_text(r->resource->value, "Name"));
    value_add_text(r->arena, out, "AccessKeyId", id);
    value_add_text(r->arena, out, "Status", value_bool(key, "Active", false) ? S("Active") : S("Inactive"));
    add_time(r, out, "CreateDate", key);
}

bool iam_create_access_key(struct request *r) {
    uint8_t random[SECRET_BYTES];
    random_bytes(random, sizeof random);
    struct slice id = random_id(r->arena, "AKIA", KEY_ID_LEN),
                 secret = base64_encode(r->arena, slice_at(random, sizeof random));
    const struct value *key = add_key(r, id, secret, KEYS_MADE_MAX);
    if (!key) return false;
    struct value *out = value_add(r->arena, r->output, "AccessKey", VALUE_OBJECT);
    describe_key(r, id, key, out);
    value_add_text(r->arena, out, "SecretAccessKey", secret);
    return true;
}

/* Sluice's own, for the config file: gives the user this key. One that was disabled stays so until its secret
 * changes. */
bool iam_put_access_key(struct request *r) {
    struct slice id = value_text(r->input, "AccessKeyId"), secret = value_text(r->input, "SecretAccessKey");
    if (!iam_check_name(r, "AccessKeyId", 1, 128)) return false;
    if (!secret.len || secret.len > GIVEN_KEY_BYTES_MAX)
        return refuse_member(r, "SecretAccessKey", "have 1 to 256 bytes");
    const struct value *key = key_named(r, id);
    if (slice_is(id, r->server->root_key_id) || (key && !listed_key(r->resource->value, id)))
        return refuse(r->error, &IAM_EXISTS, "The AccessKeyId %.*s already belongs to %.*s.", SLICE_ARG(id),
                      SLICE_ARG(key ? value_text(key, "User") : S("root")));
    return secret_equal(value_text(key, "Secret"), secret) || add_key(r, id, secret, KEYS_MAX);
}

static bool check_key_is_users(struct request *r, struct slice id) {
    return listed_key(r->resource->value, id) ||
           refuse(r->error, &IAM_NO_ENTITY, "The Access Key with id %.*s cannot be found.", SLICE_ARG(id));
}

bool iam_update_access_key(struct request *r) {
    struct slice id = value_text(r->input, "AccessKeyId"), status = value_text(r->input, "Status");
    if (!slice_is(status, "Active") && !slice_is(status, "Inactive"))
        return refuse_member(r, "Status", "be Active or Inactive");
    if (!check_key_is_users(r, id)) return false;
    struct value *key = key_named(r, id);
    value_get(key, "Active")->boolean = slice_is(status, "Active");
    return iam_commit(r, &(struct change){ACCESS_KEY_KIND, id, key}, 1);
}

bool iam_delete_access_key(struct request *r) {
    struct slice id = value_text(r->input, "AccessKeyId");
    struct value *user = edit_resource(r);
    value_remove(value_get(user, "Keys"), listed_key(user, id));
    return check_key_is_users(r, id) && save_key(r, user, id, NULL);
}

bool iam_list_access_keys(struct request *r) {
    struct listing listing;
    if (!listing_begin(r, "AccessKeyMetadata", &listing)) return false;
    VALUE_EACH(id, value_get(r->resource->value, "Keys")) {
        const struct value *key = key_named(r, id->text);
        if (key && listing_takes(&listing, NO_SLICE)) describe_key(r, id->text, key, listing_add(&listing));
    }
    return true;
}

/* Terraform asks for these before it deletes a user or role. Nothing here can have any. */
bool iam_list_nothing(struct request *r) {
    static const char *const MEMBERS[][2] = {{"ListGroupsForUser", "Groups"},
                                             {"ListInstanceProfilesForRole", "InstanceProfiles"},
                                             {"ListSigningCertificates", "Certificates"}};
    const char *member = r->action->name + strlen("List");
    for (size_t i = 0; i < COUNT_OF(MEMBERS); i++)
        if (strcmp(r->action->name, MEMBERS[i][0]) == 0) member = MEMBERS[i][1];
    struct listing listing;
    return listing_begin(r, member, &listing);
}

bool iam_no_login_profile(struct request *r) {
    return refuse(r->error, &IAM_NO_ENTITY, "Login Profile for User %.*s cannot be found.",
                  SLICE_ARG(r->resource_name));
}
