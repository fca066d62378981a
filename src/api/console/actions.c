/* The console's own actions. */
#include "api/console/console.h"
#include "api/console/ticket.h"

struct slice console_link_path(struct api *api, struct arena *a, struct executor *executor,
                               const struct identity *identity) {
    if (api_options(api)->no_auth) return S("/");
    struct slice ticket = ticket_issue((struct ticket_office){api, a, executor}, identity, LINK_BINDING);
    /* A fragment reaches no proxy's log. */
    return arena_printf(a, "/#/sign-in/%.*s", SLICE_ARG(ticket));
}

static bool create_sign_in_link(struct request *r) {
    if (!check_may_sign_in(&r->call->caller, r->error)) return false;
    struct slice path = console_link_path(r->api, r->arena, r->call->executor, &r->call->caller);
    value_add_text(r->arena, r->output, "Url",
                   arena_printf(r->arena, "%.*s%.*s", SLICE_ARG(r->call->endpoint), SLICE_ARG(path)));
    return true;
}

static bool spend_ticket(struct request *r) {
    struct ticket ticket = {.id = value_text(r->input, "Id"),
                            .owner = value_text(r->input, "Owner"),
                            .issued_ms = value_int(r->input, "IssuedMs", 0)};
    return ticket_spend(r->broker, r->arena, &ticket, r->error);
}

static const struct action ACTIONS[] = {
    {"CreateSignInLink", create_sign_in_link, (const struct field[]){{0}},
     .flags = ACTION_ANY_CALLER | ACTION_AUDITED},
    {"SpendTicket", spend_ticket,
     SHAPE({"Id", VALUE_TEXT, .required = true}, {"Owner", VALUE_TEXT, .required = true},
           {"IssuedMs", VALUE_INT}),
     .flags = ACTION_INTERNAL | ACTION_EDITS_CATALOG},
    {0},
};

const struct service CONSOLE_SERVICE = {{"console", "SluiceConsole", "application/x-amz-json-1.0"}, ACTIONS};
