/* Linked ahead of the library, these stand in for the files through which queues' metrics are gathered. That
 * gives a server to measure their cost against. */
#include "api/sqs/handlers.h"
#include "base/latency.h"
#include "monitor/internal.h"

const uint32_t LATENCY_BOUND_US[LATENCY_BOUNDS] = {0};
uint64_t latency_start(void) { return 0; }
void latency_end(UNUSED struct latency *latency, UNUSED uint64_t started) {}
void sqs_bill(UNUSED const struct request *r) {}
void sample_queues(UNUSED struct monitor *m) {}
void watch_queues(UNUSED struct monitor *m) {}
