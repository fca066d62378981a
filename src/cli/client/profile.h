/* The shared credentials file of AWS tools. */
#pragma once

#include "base/slice.h"

/* A setting of the section [profile]; absent if there is none. Borrows from `file`. */
struct slice profile_setting(struct slice file, struct slice profile, struct slice name);
