/* `sluice bench`: loads an SQS endpoint, or Redis streams, and reports rate and latency. */
#pragma once

int bench_command(int argc, char **argv);
