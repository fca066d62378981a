/* The dispatcher's side of access control. */
#pragma once

#include "api/action.h"

struct access *access_new(const struct api_options *server);
void access_free(struct access *access);
struct access *api_access(const struct api *api);

/* Checks the located request's permission. An action that names none is refused. */
MUST_USE bool access_guard(struct request *r);
/* Writes the audit line of a request that changed something. */
void audit_change(const struct request *r);
/* And that of a request whose key or signature was refused. */
void audit_stranger(const struct call *call, struct slice key_id);
