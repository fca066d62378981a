/* JetStream's own work queue as a yardstick: a three-replica stream with a shared pull consumer.
 * Usage: work_queue URLS CONNECTIONS BATCH BYTES SECONDS
 *
 * Each connection publishes a batch and awaits its acknowledgements, fetches a batch, and acknowledges that.
 * Only the last of those acknowledgements waits to be confirmed, which is the cheapest way that covers them
 * all. */
#include <nats/nats.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define STREAM "work-queue"
enum { PATIENCE_MS = 60 * 1000, FETCH_MS = 1000, CONNECTIONS_MAX = 1024 };

struct load {
    const char *urls;
    int batch, bytes;
    int64_t duration_ms;
    char *body;
    pthread_barrier_t ready;
    _Atomic int64_t finished;
};

struct client {
    natsConnection *connection;
    jsCtx *js;
};

static void check(natsStatus status, const char *doing) {
    if (status == NATS_OK) return;
    fprintf(stderr, "Cannot %s: %s\n", doing, nats_GetLastError(NULL));
    _Exit(1);
}

static void on_publish_failure(jsCtx *js, jsPubAckErr *failure, void *context) {
    (void)js, (void)context;
    check(failure->Err, "publish");
}

static struct client connect_to(const char *urls) {
    struct client c;
    jsOptions options;
    jsOptions_Init(&options);
    options.Wait = PATIENCE_MS;
    options.PublishAsync.ErrHandler = on_publish_failure;
    check(natsConnection_ConnectTo(&c.connection, urls), "connect");
    check(natsConnection_JetStream(&c.js, c.connection, &options), "use JetStream");
    return c;
}

static void create_queue(jsCtx *js) {
    jsStreamConfig stream;
    jsStreamConfig_Init(&stream);
    stream.Name = STREAM;
    stream.Retention = js_WorkQueuePolicy;
    stream.Storage = js_FileStorage;
    stream.Replicas = 3;
    check(js_AddStream(NULL, js, &stream, NULL, NULL), "create the stream");

    jsConsumerConfig consumer;
    jsConsumerConfig_Init(&consumer);
    consumer.Durable = STREAM;
    consumer.AckPolicy = js_AckExplicit;
    consumer.MaxAckPending = 1000 * 1000;
    consumer.MaxWaiting = 16L * CONNECTIONS_MAX;
    check(js_AddConsumer(NULL, js, STREAM, &consumer, NULL, NULL), "create the consumer");
}

static void *cycle(void *context) {
    struct load *load = context;
    struct client c = connect_to(load->urls);
    natsSubscription *subscription;
    jsSubOptions bound;
    jsSubOptions_Init(&bound);
    bound.Stream = bound.Consumer = STREAM;
    check(js_PullSubscribe(&subscription, c.js, STREAM, STREAM, NULL, &bound, NULL), "subscribe");
    pthread_barrier_wait(&load->ready);

    for (int64_t until_ms = nats_Now() + load->duration_ms; nats_Now() < until_ms;) {
        for (int i = 0; i < load->batch; i++)
            check(js_PublishAsync(c.js, STREAM, load->body, load->bytes, NULL), "publish");
        check(js_PublishAsyncComplete(c.js, NULL), "publish");

        natsMsgList fetched = {0};
        natsStatus status = natsSubscription_Fetch(&fetched, subscription, load->batch, FETCH_MS, NULL);
        if (status != NATS_TIMEOUT) check(status, "fetch");
        for (int i = 0; i < fetched.Count; i++) {
            natsMsg *message = fetched.Msgs[i];
            check(i + 1 < fetched.Count ? natsMsg_Ack(message, NULL) : natsMsg_AckSync(message, NULL, NULL),
                  "ack");
        }
        load->finished += fetched.Count;
        natsMsgList_Destroy(&fetched);
    }
    return NULL;
}

static int number(const char *text) { return (int)strtol(text, NULL, 10); }

int main(int argc, char **argv) {
    int connections = argc == 6 ? number(argv[2]) : 0;
    if (connections < 1 || connections > CONNECTIONS_MAX) {
        fputs("Usage: work_queue URLS CONNECTIONS BATCH BYTES SECONDS\n", stderr);
        return 2;
    }
    struct load load = {argv[1], number(argv[3]), number(argv[4]), number(argv[5]) * 1000L};
    load.body = calloc(1, (size_t)load.bytes + 1);
    struct client admin = connect_to(load.urls);
    create_queue(admin.js);

    pthread_t threads[CONNECTIONS_MAX];
    pthread_barrier_init(&load.ready, NULL, (unsigned)connections + 1);
    for (int i = 0; i < connections; i++)
        check(pthread_create(&threads[i], NULL, cycle, &load) ? NATS_SYS_ERROR : NATS_OK, "start a thread");
    pthread_barrier_wait(&load.ready);
    int64_t began_ms = nats_Now();
    for (int i = 0; i < connections; i++) pthread_join(threads[i], NULL);

    int64_t messages = load.finished;
    printf("{\"messages\": %ld, \"messages_per_s\": %f}\n", messages,
           (double)messages * 1000 / (double)(nats_Now() - began_ms));
    fflush(stdout);
    check(js_DeleteStream(admin.js, STREAM, NULL, NULL), "delete the stream");
    free(load.body);
    return 0;
}
