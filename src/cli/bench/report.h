/* A run's result on standard output, as a table or as JSON. */
#pragma once

#include "cli/bench/load.h"

void report_print(const struct plan *, const struct target *, const struct protocol *, const struct tally *);
