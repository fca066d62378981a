/* Files that are compiled into the binary by sluice_embed in CMakeLists.txt, which makes a table of these
 * that ends with {0}. Its user declares it: extern const struct embedded_file SYMBOL[]; */
#pragma once

#include "base/slice.h"

struct embedded_file {
    const char *name; /* without its folder */
    struct slice bytes;
};
