/* Each proxy appends what it saw, and a client can put anything in front. So headers are read from their end,
 * as far as the first address that is not a trusted proxy's. */
#include "http/proxy.h"

/* What one kind of header says. */
struct account {
    bool names_client, reached_client, address_known;
    struct in6_addr address;
    struct slice scheme;
};

bool proxy_is_trusted(const struct trusted_proxies *proxies, const struct in6_addr *address) {
    for (size_t i = 0; i < proxies->count; i++)
        if (ip_in_range(address, &proxies->ranges[i])) return true;
    return false;
}

/* Drops the list's last item and returns it. */
static struct slice take_last(struct slice *list) {
    struct slice item = slice_after_last(*list, ',');
    list->len -= MIN(item.len + 1, list->len);
    return slice_trim(item);
}

/* An address, perhaps with a port: 192.0.2.1:80, [2001:db8::1]:80. */
static bool parse_node(struct slice node, struct in6_addr *out) {
    if (ip_parse(node, out)) return true;
    struct slice host;
    char end = slice_take_prefix(&node, S("[")) ? ']' : ':';
    return slice_next(&node, end, &host) && ip_parse(host, out);
}

static void note_hop(const struct trusted_proxies *proxies, struct account *account, struct slice node) {
    account->names_client = true;
    account->address_known = parse_node(node, &account->address);
    account->reached_client = !account->address_known || !proxy_is_trusted(proxies, &account->address);
}

/* One element of RFC 7239: for=192.0.2.1;proto=https. */
static void note_element(const struct trusted_proxies *proxies, struct account *account,
                         struct slice element) {
    struct slice node = NO_SLICE, pair, name;
    while (slice_next(&element, ';', &pair) && slice_next(&pair, '=', &name)) {
        if (slice_take_prefix(&pair, S("\"")) && pair.len) pair.len--;
        if (slice_equal_nocase(slice_trim(name), S("for"))) node = pair;
        if (slice_equal_nocase(slice_trim(name), S("proto"))) account->scheme = pair;
    }
    if (node.ptr)
        note_hop(proxies, account, node);
    else
        account->reached_client = true; /* nothing says who wrote the elements before this one */
}

static bool allows_https(const struct account *account) {
    return !account->scheme.ptr || slice_equal_nocase(account->scheme, S("https"));
}

static bool name_one_client(const struct account *a, const struct account *b) {
    return a->address_known == b->address_known &&
           (!a->address_known || IN6_ARE_ADDR_EQUAL(&a->address, &b->address));
}

bool proxy_read_headers(const struct trusted_proxies *proxies, struct http_exchange *x) {
    struct account standard = {0}, customary = {0};
    for (size_t i = x->header_count; i-- > 0;) {
        struct slice name = x->headers[i].name, list = x->headers[i].value;
        if (slice_is(name, "forwarded"))
            while (list.len && !standard.reached_client) note_element(proxies, &standard, take_last(&list));
        else if (slice_is(name, "x-forwarded-for"))
            while (list.len && !customary.reached_client) note_hop(proxies, &customary, take_last(&list));
        else if (slice_is(name, "x-forwarded-proto") && !customary.scheme.ptr)
            customary.scheme = take_last(&list);
    }
    if (standard.scheme.ptr || customary.scheme.ptr)
        x->secure = x->https = allows_https(&standard) && allows_https(&customary);

    const struct account *account = standard.names_client ? &standard : &customary;
    if (account->names_client)
        x->client_address = account->address_known
                                ? ip_write(arena_alloc(x->arena, INET6_ADDRSTRLEN), &account->address)
                                : NO_SLICE;
    return !standard.names_client || !customary.names_client || name_one_client(&standard, &customary);
}
