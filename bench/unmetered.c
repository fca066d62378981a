/* Linked into a copy of the server in place of everything that metrics add, so that their cost can be
 * measured. */
#include <stdint.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names that ld --wrap looks for
uint64_t __wrap_latency_start(void) { return 0; }
void __wrap_latency_end(void) {}
void __wrap_sqs_bill(void) {}
void __wrap_broker_watch_queues(void) {}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
