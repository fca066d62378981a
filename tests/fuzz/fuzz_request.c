/* Any bytes on a connection get whole replies, none of them a 500, and the connection ends. They pass through
 * the HTTP server, the gateway and the handlers, to a new broker in memory. The API is never started, so no
 * input can run a function or reach a host. */
#include <signal.h>
#include <unistd.h>

#include "api/gateway.h"
#include "broker/threads.h"
#include "http/connection.h"
#include "workers/confinement.h"

/* All of it fits the socket's buffer, so it can be written before any reply is read. */
enum { INPUT_BYTES_MAX = 100 * KIB };

static void flush(void *broker) { broker_flush(broker); }

static void converse(struct http_server *server, struct slice input, struct buffer *replies) {
    int ends[2];
    ASSERT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    ASSERT(write(ends[0], input.ptr, input.len) == (ssize_t)input.len && shutdown(ends[0], SHUT_WR) == 0);
    connection_start(&server->workers[0], ends[1], in6addr_loopback, false);
    for (ssize_t len; (len = read(ends[0], buffer_room(replies, 64L * KIB), 64L * KIB)) > 0;)
        replies->len += (size_t)len;
    close(ends[0]);
}

static void serve(struct slice input, struct buffer *replies) {
    struct error error;
    struct clock clock = system_clock();
    struct broker *broker = broker_open(&(struct broker_options){.clock = &clock}, &error);
    struct broker_threads *threads = broker_threads_start(broker);
    struct api *api =
        api_new(&(struct api_options){broker, "000000000000", "us-east-1", .no_auth = true,
                                      .code = &(struct code_policy){.refusal = "No code runs here."},
                                      .root_key_id = "key", .root_secret = "secret"});
    struct gateway *gateway = gateway_new(&(struct gateway_options){
        .dispatcher = api_dispatcher(api), .api = api, .no_auth = true, .loop_count = 1});
    struct loop *loop = loop_start(flush, broker);
    struct http_server *server = http_server_listen(
        &(struct http_server_options){.listen = "127.0.0.1:0",
                                      .loops = &loop,
                                      .loop_count = 1,
                                      .proxies = {&(struct ip_range){IN6ADDR_LOOPBACK_INIT, 128}, 1},
                                      .body_limit = gateway_body_limit,
                                      .handle = gateway_handle,
                                      .reject = gateway_reject,
                                      .context = gateway},
        &error);
    ASSERT(server);

    converse(server, input, replies);

    http_server_close(server);
    loop_stop(loop);
    broker_threads_stop(threads);
    gateway_free(gateway);
    api_free(api);
    broker_close(broker);
}

static int check_head(llhttp_t *parser) {
    ASSERT(parser->status_code != 500);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const llhttp_settings_t SETTINGS = {.on_headers_complete = check_head};
    struct slice input = slice_head(slice_at(data, size), INPUT_BYTES_MAX);
    struct buffer replies = {0};
    llhttp_t parser;
    signal(SIGPIPE, SIG_IGN);
    serve(input, &replies);
    llhttp_init(&parser, HTTP_RESPONSE, &SETTINGS);
    /* The reply to HEAD announces a body that it does not have. */
    ASSERT(slice_contains(input, S("HEAD")) ||
           (llhttp_execute(&parser, buffer_slice(&replies).ptr, replies.len) == HPE_OK &&
            llhttp_finish(&parser) == HPE_OK));
    buffer_free(&replies);
    return 0;
}
