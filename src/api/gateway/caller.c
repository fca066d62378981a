#include <ctype.h>

#include "api/access.h"
#include "api/access/guard.h"
#include "api/gateway/passage.h"
#include "auth/browser.h"
#include "base/clock.h"

enum { HOST_LEN_MAX = 260 };

static bool is_host(struct slice host) {
    for (size_t i = 0; i < host.len; i++)
        if (!isalnum((uint8_t)host.ptr[i]) && !memchr(".:-_[]", host.ptr[i], 6)) return false;
    return host.len && host.len <= HOST_LEN_MAX;
}

static bool set_endpoint(struct passage *p, struct slice host) {
    const struct slice scheme = p->exchange->https ? S("https://") : S("http://");
    p->call.endpoint = slice_of(p->gateway->options.public_url);
    if (p->call.endpoint.ptr) return true;
    if (!is_host(host))
        return refuse(&p->call.error, &ERROR_MALFORMED,
                      "The Host header must be a host name and an optional port.");
    char *endpoint = arena_alloc(p->call.arena, scheme.len + host.len);
    memcpy(mempcpy(endpoint, scheme.ptr, scheme.len), host.ptr, host.len);
    p->call.endpoint = slice_at(endpoint, scheme.len + host.len);
    return true;
}

bool passage_find_endpoint(struct passage *p) { return set_endpoint(p, http_header(p->exchange, S("host"))); }

/* A function's request that was meant for Amazon keeps the Host that it signed, and names the server in a
 * header that is not signed. So that counts only with a key lent to a process here, which crosses no network.
 */
static bool follow_redirection(struct passage *p) {
    if (!p->call.caller.service.ptr && !p->gateway->options.no_auth) return true;
    struct slice host = http_header(p->exchange, S("x-sluice-host"));
    return !host.ptr || set_endpoint(p, host);
}

bool caller_turn_away(struct passage *p) {
    audit_stranger(&p->call, p->claim.key_id);
    return false;
}

/* All of authentication that the head is enough for. */
static bool identify(struct passage *p) {
    const struct gateway_options *options = &p->gateway->options;
    struct error *error = &p->call.error;
    p->call.caller = api_root(options->api);
    if (options->no_auth)
        return !is_from_browser(&p->http) ||
               refuse(error, &ERROR_ACCESS_DENIED,
                      "This request looks like a web browser's, and under --no-auth Sluice refuses those, "
                      "since any page could send one. Use an SDK or curl, or run without --no-auth and sign "
                      "the request.");
    if (!p->claim.key_id.ptr) return refuse_unsigned(error, p->call.endpoint);
    return access_find_key(options->api, p->exchange->executor, p->call.arena, p->claim.key_id,
                           p->claim.token, &p->call.caller, &p->secret, error);
}

bool caller_identify(struct passage *p) { return identify(p) || caller_turn_away(p); }

bool caller_verify(struct passage *p, struct verifier *verifier) {
    bool genuine = p->gateway->options.no_auth ||
                   verifier_check(verifier, &p->http, &p->claim, p->secret, system_wall_ms(), &p->call.error);
    return genuine ? follow_redirection(p) : caller_turn_away(p);
}

bool caller_authenticate(struct passage *p) {
    return caller_identify(p) && caller_verify(p, &p->gateway->verifiers[p->exchange->loop_index]);
}

bool caller_check_scope(struct passage *p) {
    if (p->gateway->options.no_auth || slice_is(p->claim.service, p->service->name)) return true;
    error_set(&p->call.error, &ERROR_SIGNATURE_MISMATCH,
              "Credential should be scoped to correct service: '%s'. ", p->service->name);
    return caller_turn_away(p);
}

/* With no authentication a claim only helps to find the service, so a malformed one does no harm. */
static bool read_claim(struct passage *p) {
    if (!claim_read(p->call.arena, &p->http, &p->claim, &p->call.error) && !p->gateway->options.no_auth)
        return false;
    p->call.error.kind = NULL;
    return true;
}

bool caller_read_claim(struct passage *p) { return read_claim(p) || caller_turn_away(p); }

bool caller_names_known_key(struct passage *p) {
    if (p->gateway) return read_claim(p) && passage_find_endpoint(p) && identify(p);
    UNUSED bool names_service = claim_read(p->call.arena, &p->http, &p->claim, &p->call.error);
    return true;
}

/* Prometheus signs for Amazon's "aps", so here any scope will do. */
bool caller_may_scrape(struct passage *p) {
    const struct gateway_options *options = &p->gateway->options;
    struct slice credentials = http_header(p->exchange, S("authorization")),
                 token = slice_of(options->metrics_token);
    bool has_token = slice_equal_nocase(slice_head(credentials, 7), S("Bearer "));
    p->call.caller = api_self(options->api);
    if (options->open_metrics ||
        (has_token && token.len && secret_equal(slice_trim(slice_skip(credentials, 7)), token)))
        return true;
    if (options->no_auth || (!has_token && (credentials.ptr || p->request.query.len)))
        return caller_read_claim(p) && passage_find_endpoint(p) && caller_authenticate(p);
    error_set(&p->call.error, &ERROR_ACCESS_DENIED,
              "/metrics needs SLUICE_METRICS_TOKEN as a bearer token, or a signature, unless the server runs "
              "with --open-metrics.");
    return caller_turn_away(p);
}
