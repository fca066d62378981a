/* The floor: the least that any SQS server must do for `sluice bench`, and so the most it could reach on this
 * machine. It checks no signature and keeps no queue. Every receive gets a full batch of the first body sent.
 * With FILE it also logs each request to pre-written space, and syncs once a turn before it answers.
 *
 *   floor PORT [FILE]
 *
 * It uses epoll and nothing of Sluice's, so that none of Sluice's costs can hide in it. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    EVENTS_MAX = 1024,
    PEERS_MAX = 4096,
    REQUEST_MAX = 8 << 20, /* address space; only what is used becomes memory */
    LOG_SIZE = 256 << 20,
    PAGE = 4096,
    SMALL_RECORD = 64, /* what a receive or a delete logs */
};

struct peer {
    int fd;
    const char *reply;
    size_t len;
    char request[REQUEST_MAX + 1];
};

struct server {
    int listener, epoll, log; /* log is -1 without FILE */
    char *records;
    size_t records_len, log_offset;
    char *body; /* as JSON, with its quotes */
    char *created, *done, *messages;
    struct peer *peers[PEERS_MAX]; /* by descriptor; kept for the next connection that gets it */
};

static void require(bool ok, const char *what) {
    if (!ok) err(EXIT_FAILURE, "%s", what);
}

static char *http_reply(const char *json) {
    char *reply;
    require(asprintf(&reply, "HTTP/1.1 200 OK\r\ncontent-length: %zu\r\n\r\n%s", strlen(json), json) > 0,
            "memory");
    return reply;
}

static const char *after(const char *text, const char *marker) {
    const char *found = strstr(text, marker);
    if (!found) errx(EXIT_FAILURE, "A request lacks %s; only sluice bench over JSON is understood.", marker);
    return found + strlen(marker);
}

static void learn_body(struct server *s, const char *json) {
    const char *start = after(json, "\"MessageBody\":"), *end = start + 1;
    while (*end && *end != '"') end += *end == '\\' ? 2 : 1;
    s->body = strndup(start, end + 1 - start);
}

static void prepare_messages(struct server *s, const char *json) {
    long count = strtol(after(json, "\"MaxNumberOfMessages\":"), NULL, 10);
    char *text;
    size_t len;
    FILE *out = open_memstream(&text, &len);
    require(out, "memory");
    fputs("{\"Messages\":[", out);
    for (long i = 0; i < count; i++)
        fprintf(out,
                "%s{\"MessageId\":\"%036d\",\"MD5OfBody\":\"%032d\",\"ReceiptHandle\":\"%064d\",\"Body\":%s}",
                i ? "," : "", 0, 0, 0, s->body);
    fputs("]}", out);
    fclose(out);
    s->messages = http_reply(text);
    free(text);
}

static void log_record(struct server *s, const char *bytes, size_t len) {
    if (s->log < 0) return;
    len = MIN(len, LOG_SIZE - s->records_len);
    memcpy(s->records + s->records_len, bytes, len);
    s->records_len += len;
}

/* NULL while the request is unfinished. */
static const char *answer(struct server *s, const struct peer *p) {
    const char *json = strstr(p->request, "\r\n\r\n");
    if (!json) return NULL;
    json += 4;
    size_t len = p->request + p->len - json;
    if (len < strtoul(after(p->request, "content-length:"), NULL, 10)) return NULL;

    char action = *after(p->request, "AmazonSQS.");
    if (action == 'S' && !s->body) learn_body(s, json);
    if (action == 'R' && s->body && !s->messages) prepare_messages(s, json);
    log_record(s, action == 'S' ? json : p->request, action == 'S' ? len : SMALL_RECORD);
    if (action == 'C') return s->created;
    return action == 'R' && s->messages ? s->messages : s->done;
}

/* True once the peer is owed a reply. */
static bool read_request(struct server *s, struct peer *p) {
    ssize_t len = read(p->fd, p->request + p->len, REQUEST_MAX - p->len);
    if (len <= 0) {
        close(p->fd);
        return false;
    }
    p->len += len;
    p->request[p->len] = '\0';
    p->reply = answer(s, p);
    if (p->reply) p->len = 0;
    return p->reply;
}

static void watch(struct server *s, int fd, struct peer *p) {
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = p};
    require(epoll_ctl(s->epoll, EPOLL_CTL_ADD, fd, &event) == 0, "epoll_ctl");
}

static void admit(struct server *s) {
    for (int fd; (fd = accept(s->listener, NULL, NULL)) >= 0;) {
        require(fd < PEERS_MAX, "connections");
        if (!s->peers[fd]) s->peers[fd] = malloc(sizeof(struct peer));
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): s->peers keeps it */
        struct peer *p = s->peers[fd];
        require(p, "memory");
        p->len = 0;
        p->fd = fd;
        watch(s, fd, p);
    }
    require(errno == EAGAIN, "accept");
}

static void sync_log(struct server *s) {
    if (!s->records_len) return;
    if (s->log_offset + s->records_len > LOG_SIZE) s->log_offset = 0;
    require(pwrite(s->log, s->records, s->records_len, (off_t)s->log_offset) == (ssize_t)s->records_len &&
                fdatasync(s->log) == 0,
            "log");
    s->log_offset += s->records_len;
    s->records_len = 0;
}

static void turn(struct server *s) {
    struct epoll_event events[EVENTS_MAX];
    struct peer *owed[EVENTS_MAX];
    int count = epoll_wait(s->epoll, events, EVENTS_MAX, -1), owed_count = 0;
    for (int i = 0; i < count; i++) {
        struct peer *p = events[i].data.ptr;
        if (!p)
            admit(s);
        else if (read_request(s, p))
            owed[owed_count++] = p;
    }
    sync_log(s);
    /* The sockets block, so this sends it all, or the next read finds the peer gone. */
    for (int i = 0; i < owed_count; i++)
        send(owed[i]->fd, owed[i]->reply, strlen(owed[i]->reply), MSG_NOSIGNAL);
}

/* A page at a time: after larger writes the kernel may cache, and then sync, larger pieces. */
static void open_log(struct server *s, const char *path) {
    s->records = calloc(1, LOG_SIZE);
    s->log = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    require(s->records && s->log >= 0, path);
    for (int page = 0; page < LOG_SIZE / PAGE; page++) require(write(s->log, s->records, PAGE) == PAGE, path);
    require(fsync(s->log) == 0, path);
}

static void listen_on(struct server *s, const char *port) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(strtol(port, NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int yes = 1;
    s->listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    require(s->listener >= 0 && setsockopt(s->listener, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes) == 0 &&
                bind(s->listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                listen(s->listener, SOMAXCONN) == 0,
            "listen");
    watch(s, s->listener, NULL);
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) errx(EXIT_FAILURE, "Usage: floor PORT [FILE]");
    struct server s = {
        .epoll = epoll_create1(0),
        .log = -1,
        .created = http_reply("{\"QueueUrl\":\"http://127.0.0.1:9324/000000000000/bench-000000000000\"}"),
        .done = http_reply("{}")};
    if (argc == 3) open_log(&s, argv[2]);
    listen_on(&s, argv[1]);
    for (;;) turn(&s);
}
