#include "base/ip.h"

#include <arpa/inet.h>

static struct in6_addr mapped(struct in_addr v4) {
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), v4.s_addr}};
}

bool ip_parse(struct slice text, struct in6_addr *out) {
    char terminated[INET6_ADDRSTRLEN] = {0};
    struct in_addr v4;
    if (text.len == 0 || text.len >= sizeof terminated || memchr(text.ptr, '\0', text.len)) return false;
    memcpy(terminated, text.ptr, text.len);
    if (inet_pton(AF_INET, terminated, &v4) != 1) return inet_pton(AF_INET6, terminated, out) == 1;
    *out = mapped(v4);
    return true;
}

struct in6_addr ip_of_socket(const struct sockaddr *address) {
    return address->sa_family == AF_INET6 ? ((const struct sockaddr_in6 *)address)->sin6_addr
                                          : mapped(((const struct sockaddr_in *)address)->sin_addr);
}

struct slice ip_write(char out[INET6_ADDRSTRLEN], const struct in6_addr *address) {
    return slice_of(IN6_IS_ADDR_V4MAPPED(address)
                        ? inet_ntop(AF_INET, &address->s6_addr32[3], out, INET6_ADDRSTRLEN)
                        : inet_ntop(AF_INET6, address, out, INET6_ADDRSTRLEN));
}

bool ip_range_parse(struct slice text, struct ip_range *out) {
    struct slice address;
    if (!slice_next(&text, '/', &address) || !ip_parse(address, &out->first)) return false;
    int64_t width = slice_contains(address, S(":")) ? 128 : 32, bits = width;
    if (text.ptr && (!slice_to_int(text, &bits) || bits < 0 || bits > width)) return false;
    out->prefix_bits = (int)(128 - width + bits);
    return true;
}

bool ip_in_range(const struct in6_addr *address, const struct ip_range *range) {
    size_t whole = (size_t)range->prefix_bits / 8;
    int rest = range->prefix_bits % 8;
    /* A range of IPv6 addresses, even ::/0, holds no IPv4 one. */
    if (IN6_IS_ADDR_V4MAPPED(address) && range->prefix_bits < 96) return false;
    return memcmp(address, &range->first, whole) == 0 &&
           (rest == 0 || (address->s6_addr[whole] ^ range->first.s6_addr[whole]) >> (8 - rest) == 0);
}
