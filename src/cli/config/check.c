/* `sluice config check` */
#include "cli/commands.h"
#include "cli/config/config.h"
#include "cli/manifest.h"
#include "cli/options.h"
#include "cli/server.h"

static const struct option options[] = {{0}};
static const struct usage usage = {
    "config",
    "Applies a config file to an empty server in memory, and names its first mistake. Runs none of its code.",
    options,
    .operands = "check FILE",
    .operands_min = 2,
    .operands_max = 2};

int config_command(int argc, char **argv) {
    struct option_list operands = {0};
    int status;
    if (!options_read(&usage, argc, argv, &operands, &status)) return status;
    if (strcmp(operands.texts[0], "check") != 0)
        return usage_error(&usage, "Unknown command 'config %s'.", operands.texts[0]);

    struct arena a = {0};
    struct error error;
    struct manifest manifest = manifest_generate(&a, NULL, NULL);
    /* The kernel that will run the code may be another machine's. */
    struct server_settings settings = {.config = operands.texts[1], .functions.allow_unconfined = true};
    struct api_options server = {.account = manifest.account,
                                 .code = code_policy_new(&a, &settings, NULL, true),
                                 .region = manifest.region,
                                 .root_key_id = manifest.root_key.id,
                                 .root_secret = manifest.root_key.secret};
    const struct config *config = config_read(&a, operands.texts[1], &error);
    bool valid = config && config_rehearse(config, &server, &error);
    if (valid)
        printf("%s is valid.\n", operands.texts[1]);
    else
        fprintf(stderr, "sluice: %s\n", error.message);
    arena_free(&a);
    return valid ? EXIT_SUCCESS : EXIT_FAILURE;
}
