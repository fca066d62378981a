/* Without signatures, any page that the user opens could call a server on their machine. This tells those
 * requests apart by what a browser adds and a page cannot remove, so that programs may use any host name. */
#pragma once

#include "auth/sigv4.h"

bool is_from_browser(const struct sigv4_request *request);
