/* A listing's token: the last name it gave, authenticated for that action. So a listing needs no state, and
 * neither skips nor repeats while resources come and go. */
#pragma once

#include "api/action.h"

struct slice page_token_make(const struct request *r, struct slice last_name);
/* An absent token gives an absent name. False for one that this server did not issue for this action. */
MUST_USE bool page_token_read(const struct request *r, struct slice token, struct slice *last_name);
