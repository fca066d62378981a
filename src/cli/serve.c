/* `sluice serve`: its flags, and the life of the process. */
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

#include "base/log.h"
#include "broker/broker.h"
#include "cli/commands.h"
#include "cli/endpoint.h"
#include "cli/files.h"
#include "cli/greeting.h"
#include "cli/options.h"
#include "cli/readiness.h"
#include "cli/reset.h"

#define AT(field) offsetof(struct server_settings, field)

static const struct option options[] = {
    {"listen", OPTION_TEXT, AT(listen), "HOST:PORT", "SLUICE_LISTEN",
     "Where to listen; port 0 takes a free one. Default: " DEFAULT_LISTEN},
    {"data", OPTION_TEXT, AT(data), "DIR", "SLUICE_DATA",
     "The data directory. Default: $XDG_STATE_HOME/sluice, else ~/.local/state/sluice"},
    {"config", OPTION_TEXT, AT(config), "FILE", "SLUICE_CONFIG",
     "A YAML file of queues and other resources, applied at start and on SIGHUP."},
    {"memory", OPTION_SWITCH, AT(memory), NULL, "SLUICE_MEMORY", "Keep nothing on disk. For test suites."},
    {"no-auth", OPTION_SWITCH, AT(no_auth), NULL, "SLUICE_NO_AUTH",
     "Take any key, or none, as root's. For test suites."},
    {"strict", OPTION_SWITCH, AT(strict), NULL, "SLUICE_STRICT",
     "Imitate Amazon's 60-second lock-outs after a purge or a queue's deletion."},
    {"public-url", OPTION_TEXT, AT(public_url), "URL", "SLUICE_PUBLIC_URL",
     "The scheme and host of queue URLs. Default: those of each request"},
    {"tls-cert", OPTION_TEXT, AT(tls_certificate), "FILE", "SLUICE_TLS_CERT",
     "Serve HTTPS with this PEM certificate and the chain after it. SIGHUP reloads it."},
    {"tls-key", OPTION_TEXT, AT(tls_key), "FILE", "SLUICE_TLS_KEY", "The certificate's private key, in PEM."},
    {"trusted-proxy", OPTION_LIST, AT(proxy_texts), "CIDR,...", "SLUICE_TRUSTED_PROXY",
     "Believe the Forwarded and X-Forwarded-* headers of these addresses. Default: none"},
    {"open-metrics", OPTION_SWITCH, AT(open_metrics), NULL, "SLUICE_OPEN_METRICS",
     "Let anyone read /metrics, which shows the names of queues."},
    {"key-file", OPTION_TEXT, AT(key_file), "FILE", "SLUICE_KEY_FILE",
     "Holds the master key, as 64 hex digits. Default: one generated in the data directory"},
    {"account", OPTION_TEXT, AT(account), "DIGITS", "SLUICE_ACCOUNT",
     "The account in URLs and ARNs, fixed at the first start. Default: 000000000000"},
    {"region", OPTION_TEXT, AT(region), "NAME", "SLUICE_REGION",
     "The region in ARNs, fixed at the first start. Default: us-east-1"},
    {"max-disk", OPTION_SIZE, AT(max_disk_bytes), "SIZE", "SLUICE_MAX_DISK",
     "Refuse sends rather than let the journal pass this size, such as 10G. Default: no limit",
     .min = INT64_C(64) * MIB},
    {"threads", OPTION_NUMBER, AT(threads), "COUNT", "SLUICE_THREADS",
     "How many event loops serve requests. Default: one for each usable core but one", .min = 1, .max = 1024},
    {"runtime-dir", OPTION_TEXT, AT(runtime_directory), "DIR", "SLUICE_RUNTIME_DIR",
     "Where 'sluice env' finds this server and its root key. Default: /dev/shm/sluice-UID"},
    {"cluster", OPTION_TEXT, AT(cluster.nats.urls), "URL,...", "SLUICE_CLUSTER",
     "Be a node of a cluster that keeps its journal on these NATS servers."},
    {"advertise", OPTION_TEXT, AT(cluster.advertise), "URL", "SLUICE_ADVERTISE",
     "Where the cluster's other nodes reach this one."},
    {"shards", OPTION_NUMBER, AT(cluster.shards), "COUNT", "SLUICE_SHARDS",
     "How many shards a new cluster spreads its queues over. Default: 1", .min = 1, .max = SHARDS_MAX},
    {"lease", OPTION_NUMBER, AT(cluster.lease_s), "SECONDS", "SLUICE_LEASE",
     "How long an owner may be silent before another node takes over. Default: 15", .min = 3, .max = 600},
    {"new-keys", OPTION_SWITCH, AT(cluster.new_keys), NULL, "SLUICE_NEW_KEYS",
     "Make this node's root key and master key the cluster's."},
    NATS_OPTIONS(AT(cluster)),
    {"nats-system-credentials", OPTION_TEXT, AT(cluster.system_login.credentials_file), "FILE",
     "SLUICE_NATS_SYSTEM_CREDENTIALS",
     "The same for NATS's system account, to check the servers' sync setting."},
    {"sdk-dir", OPTION_TEXT, AT(functions.sdk_directory), "DIR", "SLUICE_SDK_DIR",
     "Where 'sluice install-sdks' put the SDKs for functions. Default: ~/.local/share/sluice/sdk"},
    {"function-concurrency", OPTION_NUMBER, AT(functions.concurrency), "COUNT", "SLUICE_FUNCTION_CONCURRENCY",
     "The most invocations at once, beside reserved ones. Default: one for each 256 MiB of memory", .min = 1,
     .max = 1000},
    {"allow-unconfined-code", OPTION_SWITCH, AT(functions.allow_unconfined), NULL,
     "SLUICE_ALLOW_UNCONFINED_CODE",
     "Run code even if the kernel cannot keep it from the server's data and keys."},
    {"allow-anonymous-code", OPTION_SWITCH, AT(functions.allow_anonymous), NULL,
     "SLUICE_ALLOW_ANONYMOUS_CODE", "Run functions under --no-auth even on an address other than loopback."},
    {0},
};

static const struct usage usage = {
    "serve", "Runs the server until SIGTERM or SIGINT.", options,
    "Secrets are read only from the environment:\n"
    "  SLUICE_ACCESS_KEY_ID, SLUICE_SECRET_ACCESS_KEY\n"
    "        Root's access key, of any text. Default: one generated at the first start\n"
    "  SLUICE_METRICS_TOKEN\n"
    "        A bearer token that may read /metrics. Default: none, so that it needs a signature\n"
    "  SLUICE_MASTER_KEY\n"
    "        The master key, as 64 hex digits, in place of --key-file.\n"
    "  SLUICE_NATS_USER, SLUICE_NATS_PASSWORD, or SLUICE_NATS_TOKEN\n"
    "        The login to NATS.\n"
    "  SLUICE_NATS_SYSTEM_USER, SLUICE_NATS_SYSTEM_PASSWORD\n"
    "        A login to NATS's system account, to check the servers' sync setting."};

#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool made_of(const char *text, const char *characters) { return !text[strspn(text, characters)]; }

/* NULL unless it is scheme://host, perhaps with a final slash, which is dropped. */
static const char *origin_of(struct arena *a, const char *url) {
    struct slice host = slice_of(url);
    if (!slice_take_prefix(&host, S("http://")) && !slice_take_prefix(&host, S("https://"))) return NULL;
    size_t len = strspn(host.ptr, LOWER_CASE UPPER_CASE DIGITS "-._:[]");
    if (len == 0 || !made_of(host.ptr + len, "/")) return NULL;
    return arena_copy(a, slice_at(url, (size_t)(host.ptr - url) + len)).ptr;
}

static bool read_proxies(struct arena *a, struct server_settings *s, struct error *error) {
    struct buffer ranges = {0};
    bool ok = true;
    for (size_t i = 0; i < s->proxy_texts.count; i++) {
        for (struct slice rest = slice_of(s->proxy_texts.texts[i]), text;
             ok && slice_next(&rest, ',', &text);) {
            struct ip_range range = {0};
            ok =
                ip_range_parse(slice_trim(text), &range) ||
                complain(error, "--trusted-proxy takes addresses and ranges, such as 10.0.0.0/8, not '%.*s'.",
                         SLICE_ARG(text));
            buffer_add(&ranges, slice_at(&range, sizeof range));
            s->proxies.count++;
        }
    }
    s->proxies.ranges = (const struct ip_range *)arena_take_buffer(a, &ranges).ptr;
    return ok;
}

static bool check_cluster(struct arena *a, struct server_settings *s, struct error *error) {
    const char *url = s->cluster.advertise;
    if (s->memory && s->cluster.nats.urls)
        return complain(error, "--memory cannot go with --cluster: each node keeps a copy on disk.");
    const char *servers = s->cluster.nats.urls;
    if (servers && strchr(servers, '@'))
        return complain(error,
                        "--cluster cannot hold a login, since command lines and logs are no secret. Set "
                        "SLUICE_NATS_USER and SLUICE_NATS_PASSWORD, or SLUICE_NATS_TOKEN.");
    if (url) s->cluster.advertise = origin_of(a, url);
    if (url && !s->cluster.advertise)
        return complain(
            error, "--advertise must be a scheme and a host, such as http://10.0.0.5:9324, not '%s'.", url);
    if (url && !s->tls_certificate && slice_starts_with(slice_of(url), S("https:")) && !s->proxy_texts.count)
        return complain(error, "--advertise is an https URL, but this node has no --tls-cert.");
    if (url && s->tls_certificate && slice_starts_with(slice_of(url), S("http:")))
        return complain(error, "--advertise must be an https URL, since this node has a --tls-cert.");
    return cluster_settings_check(&s->cluster, error);
}

static bool check_settings(struct arena *a, struct server_settings *s, struct error *error) {
    const char *url = s->public_url;
    if (!endpoint_of_listen(a, s->listen))
        return complain(error, "--listen must be HOST:PORT, such as " DEFAULT_LISTEN ", not '%s'.",
                        s->listen);
    if (s->memory && s->data && !option_is_from_variable(s->data, "SLUICE_DATA"))
        return complain(error,
                        "--memory (or SLUICE_MEMORY) keeps nothing on disk, so it cannot go with --data.");
    if (!s->tls_certificate != !s->tls_key)
        return complain(error, "--tls-cert and --tls-key go together. They may name the same file.");
    if (s->account && (strlen(s->account) != 12 || !made_of(s->account, DIGITS)))
        return complain(error, "--account must be 12 digits, not '%s'.", s->account);
    if (s->region && (strlen(s->region) > 63 || !made_of(s->region, LOWER_CASE DIGITS "-")))
        return complain(error, "--region must be up to 63 lower-case letters, digits and dashes, not '%s'.",
                        s->region);
    if (url) s->public_url = origin_of(a, url);
    if (url && !s->public_url)
        return complain(
            error, "--public-url must be a scheme and a host, such as https://sqs.example.com, not '%s'.",
            url);
    s->metrics_token = getenv("SLUICE_METRICS_TOKEN");
    return read_proxies(a, s, error) && check_cluster(a, s, error) &&
           access_key_from_environment(&s->root_key, error);
}

static void tune_process(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* so that history which passes `ulimit -f` is a failed write, not the end */
    /* Left alone, glibc maps and unmaps each large message's buffers, and every page of them faults. */
    mallopt(M_MMAP_THRESHOLD, 16 * MIB);
    mallopt(M_TRIM_THRESHOLD, 32 * MIB);
    /* Or it saves up the small blocks that a purge frees, and merges millions under the broker's lock. */
    mallopt(M_MXFAST, 0);
}

static int failed(const struct error *error) {
    log_error("%s", error->message);
    return EXIT_FAILURE;
}

static void exit_at_once(UNUSED int received) { _exit(EXIT_SUCCESS); }

/* A long replay has acknowledged nothing, so whoever stops it need not wait. */
static bool open_unless_stopped(struct server *server, const sigset_t *stop, struct error *error) {
    signal(SIGTERM, exit_at_once);
    signal(SIGINT, exit_at_once);
    pthread_sigmask(SIG_UNBLOCK, stop, NULL);
    bool opened = server_open(server, error);
    pthread_sigmask(SIG_BLOCK, stop, NULL);
    return opened;
}

static bool serve_until_stopped(struct server *server, const sigset_t *awaited, struct error *error) {
    int received = 0;
    readiness_report("READY=1");
    while (sigwait(awaited, &received) == 0 && (received == SIGHUP || received == RESET_SIGNAL)) {
        if (received == SIGHUP)
            server_reload(server);
        else if (!server_reset(server, error))
            return false;
    }
    readiness_report("STOPPING=1");
    log_info("Stopping on SIG%s.", sigabbrev_np(received));
    return true;
}

static int serve(const struct server_settings *settings) {
    /* Blocked whenever a thread starts, so that only this one ever sees them. */
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigaddset(&stop, SIGINT);
    sigset_t awaited = stop;
    sigaddset(&awaited, SIGHUP);
    sigaddset(&awaited, RESET_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);

    struct error error;
    struct server *server = server_new(settings, &error);
    if (!server) return failed(&error);
    const struct server_facts *facts =
        open_unless_stopped(server, &stop, &error) ? server_start(server, &error) : NULL;
    if (facts) greeting_print(settings, facts);
    int status = facts && serve_until_stopped(server, &awaited, &error) ? EXIT_SUCCESS : failed(&error);
    return server_close(server, &error) ? status : failed(&error);
}

int serve_command(int argc, char **argv) {
    struct server_settings settings = {.listen = DEFAULT_LISTEN};
    int status;
    if (!options_read(&usage, argc, argv, &settings, &status)) return status;

    struct arena a = {0};
    struct error error;
    tune_process();
    status =
        check_settings(&a, &settings, &error) ? serve(&settings) : usage_error(&usage, "%s", error.message);
    arena_free(&a);
    uv_library_shutdown(); /* its threads hold OpenSSL's contexts, and would end after OpenSSL has */
    return status;
}
