/* What the handlers of this folder share. */
#pragma once

#include "api/access.h"
#include "api/arn.h"
#include "api/lambda/lambda.h"
#include "broker/index.h"
#include "wire/rest.h"

/* Constant, type, status. */
#define LAMBDA_ERRORS(X)                                            \
    X(LAMBDA_INVALID, "InvalidParameterValueException", 400)        \
    X(LAMBDA_VALIDATION, "ValidationException", 400)                \
    X(LAMBDA_BAD_CONTENT, "InvalidRequestContentException", 400)    \
    X(LAMBDA_NOT_FOUND, "ResourceNotFoundException", 404)           \
    X(LAMBDA_CONFLICT, "ResourceConflictException", 409)            \
    X(LAMBDA_STALE, "PreconditionFailedException", 412)             \
    X(LAMBDA_POLICY_TOO_LONG, "PolicyLengthExceededException", 400) \
    X(LAMBDA_TOO_LARGE, "RequestEntityTooLargeException", 413)

#define DECLARE_LAMBDA_ERROR(constant, type, status) extern const struct error_kind constant;
LAMBDA_ERRORS(DECLARE_LAMBDA_ERROR)

/* checks.c. Members that are absent pass. */
MUST_USE bool refuse_constraint(struct request *r, const char *member, struct slice given,
                                const char *constraint);
MUST_USE bool check_range(struct request *r, const struct value *object, const char *member, int64_t min,
                          int64_t max);
/* Refuses by name those of `members`, which ends with NULL, that are true or hold anything. */
MUST_USE bool check_unused(struct request *r, const struct value *object, const char *const *members);
MUST_USE bool check_revision(struct request *r);
/* Sets in `to` those of `members` that the input has. */
void take_members(struct request *r, struct value *to, const char *const *members);

/* All the documents of a kind, or those with a key in an index. */
struct selection {
    const char *kind;
    const struct index *index;
    struct slice key;
};

/* Fills the output with a page of the documents for which `entry` gives a value. */
MUST_USE bool lambda_page(struct request *r, struct selection from, const char *member,
                          struct value *(*entry)(struct request *r, const struct document *document));

/* routes.c */
extern const struct rest_route LAMBDA_ROUTES[];

/* resources.c */
extern const struct resource_type FUNCTION_BY_NAME, FUNCTION_TO_CREATE, TRIGGER_BY_UUID, TRIGGER_TO_CREATE,
    TAGGED_BY_ARN;
MUST_USE bool read_function_name(struct request *r, struct slice reference, struct slice *name);
struct slice trigger_arn(const struct request *r, struct slice uuid);
/* Whether the config file asks for what is so already. Through the API even such an update starts new
 * processes. */
bool is_needless(struct request *r, const struct value *edited);
/* For ACTION_DEFERRED: commits the located function or trigger, or with NULL its deletion, along with
 * `others`, and ends the request once the change has taken effect. */
MUST_USE bool save_resource(struct request *r, const char *kind, const struct value *value,
                            const struct change *others, size_t other_count);

/* configuration.c */
struct value *configuration_new(struct request *r);
/* Checks the settings in the input, and writes them into the configuration. */
MUST_USE bool configuration_apply(struct request *r, struct value *configuration);
void configuration_touch(struct request *r, struct value *configuration);

/* functions.c */
bool lambda_create_function(struct request *r);
bool lambda_update_function_code(struct request *r);
bool lambda_update_function_configuration(struct request *r);
bool lambda_delete_function(struct request *r);
bool lambda_get_function(struct request *r);
bool lambda_get_function_configuration(struct request *r);
bool lambda_get_function_code(struct request *r);
bool lambda_list_functions(struct request *r);
bool lambda_list_versions_by_function(struct request *r);
bool lambda_get_function_code_signing_config(struct request *r);

/* settings.c */
bool lambda_put_function_concurrency(struct request *r);
bool lambda_get_function_concurrency(struct request *r);
bool lambda_delete_function_concurrency(struct request *r);
bool lambda_get_account_settings(struct request *r);
bool lambda_put_function_event_invoke_config(struct request *r);
bool lambda_update_function_event_invoke_config(struct request *r);
bool lambda_get_function_event_invoke_config(struct request *r);
bool lambda_list_function_event_invoke_configs(struct request *r);
bool lambda_delete_function_event_invoke_config(struct request *r);
bool lambda_tag_resource(struct request *r);
bool lambda_untag_resource(struct request *r);
bool lambda_list_tags(struct request *r);

/* permissions.c */
bool lambda_add_permission(struct request *r);
bool lambda_remove_permission(struct request *r);
bool lambda_get_policy(struct request *r);

/* mappings.c */
bool lambda_create_event_source_mapping(struct request *r);
bool lambda_update_event_source_mapping(struct request *r);
bool lambda_delete_event_source_mapping(struct request *r);
bool lambda_get_event_source_mapping(struct request *r);
bool lambda_list_event_source_mappings(struct request *r);

/* invoke.c */
bool lambda_invoke(struct request *r);
