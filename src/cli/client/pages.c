#include "cli/client/pages.h"

static void free_memory(void *memory) { arena_free(memory); }

struct value *pages_next(struct pages *p) {
    struct cli *cli = p->cli;
    if (p->memory && !p->more) return NULL;
    if (!p->memory) arena_defer(cli->arena, free_memory, p->memory = ARENA_NEW(cli->arena, struct arena));
    arena_free(p->memory);
    struct value *page = client_call(cli->client, p->memory, p->service, p->action, p->input, cli->error);
    const char *name = value_get(page, "nextToken") ? "nextToken" : "NextToken";
    struct slice token = value_text(page, name);
    p->failed = !page;
    p->more = token.len;
    if (p->more) value_set_text(cli->arena, p->input, name, arena_copy(cli->arena, token));
    if (!page && cli->error->kind == &CLI_UNSUPPORTED)
        error_set(cli->error, &CLI_UNSUPPORTED, "This needs the action %s, which %s does not have.",
                  p->action, client_access(cli->client)->endpoint);
    return page;
}
