/* IP addresses and ranges of them. An IPv4 address is held in its IPv6-mapped form, so both spellings match.
 */
#pragma once

#include <netinet/in.h>

#include "base/slice.h"

struct ip_range {
    struct in6_addr first;
    int prefix_bits; /* of all 128 */
};

MUST_USE bool ip_parse(struct slice text, struct in6_addr *out);
struct in6_addr ip_of_socket(const struct sockaddr *address);
/* IPv4 in its dotted form. The result is `out`. */
struct slice ip_write(char out[INET6_ADDRSTRLEN], const struct in6_addr *address);

/* CIDR notation, or one address. */
MUST_USE bool ip_range_parse(struct slice text, struct ip_range *out);
bool ip_in_range(const struct in6_addr *address, const struct ip_range *range);
