#include "cli/cluster_settings.h"

#include "cli/files.h"
#include "cluster/lease.h"

static const char *from_environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool cluster_settings_check_nats(struct cluster_settings *s, struct error *error) {
    static const char NAME_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    struct nats_options *nats = &s->nats;
    if (!s->name) s->name = "sluice";
    if (strlen(s->name) > STREAM_NAME_MAX || s->name[strspn(s->name, NAME_CHARACTERS)])
        return complain(error,
                        "--cluster-name must be up to %d letters, digits, dashes and underscores, not '%s'.",
                        STREAM_NAME_MAX, s->name);
    if (!nats->certificate_file != !nats->key_file)
        return complain(error, "--nats-cert and --nats-key go together.");

    if (!s->lease_s) s->lease_s = LEASE_MS_DEFAULT / 1000;
    nats->timeout_ms = lease_request_ms(s->lease_s * 1000);
    nats->login.user = from_environment("SLUICE_NATS_USER");
    nats->login.password = from_environment("SLUICE_NATS_PASSWORD");
    nats->login.token = from_environment("SLUICE_NATS_TOKEN");
    s->system_login.user = from_environment("SLUICE_NATS_SYSTEM_USER");
    s->system_login.password = from_environment("SLUICE_NATS_SYSTEM_PASSWORD");
    return true;
}

bool cluster_settings_check(struct cluster_settings *s, struct error *error) {
    if (!s->nats.urls)
        return !(s->advertise || s->name || s->shards || s->lease_s || s->new_keys) ||
               complain(
                   error,
                   "--advertise, --cluster-name, --shards, --lease and --new-keys go only with --cluster.");
    if (!s->advertise)
        return complain(error, "--cluster needs --advertise, the URL at which other nodes reach this one.");
    if (strlen(s->advertise) > NODE_URL_MAX)
        return complain(error, "--advertise may be %d characters long.", NODE_URL_MAX);
    return cluster_settings_check_nats(s, error);
}
