/* Memory straight from the kernel, for large blocks that would leave holes in malloc's heap. It starts as
 * zeroes, costs nothing until it is touched, and goes back at once. Running out stops the process. */
#pragma once

#include "base/core.h"

void *pages_map(size_t len);
/* At an address that is a multiple of `len`, which is a power of two and a whole number of pages. */
void *pages_map_aligned(size_t len);
void pages_unmap(void *pages, size_t len); /* nothing if `len` is 0 */
