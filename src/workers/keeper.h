/* The keeper: this program again, run as `sluice KEEPER_COMMAND` between the server and one command. It is a
 * process rather than a thread so that it is still there to end the command's tree after the server's kill
 * -9. */
#pragma once

#include "base/core.h"

#define KEEPER_COMMAND "keep-process"

/* Never returns. */
__attribute__((noreturn)) void keeper_main(void);

/* The rest is what process.c and keeper.c agree on. */

enum { KEEPER_CONTROL_FD = 4, KEEPER_ORDERS_FD = 5 };

/* The orders are a file of these, each a letter and text that ends with a NUL. They do not travel as the
 * keeper's own arguments or environment, where a user's LD_PRELOAD would take effect unconfined. */
enum keeper_order {
    ORDER_WORD = 'c',
    ORDER_VARIABLE = 'e',
    ORDER_DIRECTORY = 'd',
    ORDER_MEMORY = 'm',
    ORDER_TMP_BYTES = 'b',
    ORDER_CONFINE = '!',
    ORDER_READABLE = 'r',
    ORDER_WRITABLE = 'w',
    ORDER_SECRET = 's',
    ORDER_TMP = 't',
    ORDER_FILTER_CALLS = 'u',
    ORDER_OWN_SHM = 'h',
};

/* To the keeper, a byte each. The end of the stream means "kill". */
enum keeper_signal { KEEPER_TERMINATE = 'T', KEEPER_FREEZE = 'F', KEEPER_THAW = 'W' };

/* From the keeper, a packet each. */
struct keeper_report {
    enum {
        REPORT_STARTED,
        REPORT_PEAK,
        REPORT_OUT_OF_MEMORY,
        REPORT_EXCESS,
        REPORT_START_FAILURE,
        REPORT_ENDED
    } kind;
    int64_t number; /* a process id, bytes or a wait status */
    char text[496];
};
