/* Shared by deployment.c, which gets a function's code ready, and sandbox.c, which has its processes. */
#pragma once

#include "api/lambda/runner.h"

struct deployment {
    struct engine *engine;
    struct runner *runner;
    struct link link;
    struct arena arena;
    const struct value *configuration;
    int64_t code;
    struct installation installation;

    struct task task; /* installs, and later removes */
    bool installing, installed, retired;
    struct error install_error;
    struct list waiting, sandboxes, idle;
};

/* An invocation on its way through here. */
struct run {
    struct invocation *invocation;
    void (*done)(struct invocation *);
    struct runner *runner;
    struct sandbox *sandbox;
    struct link link;
    struct task task;
};

/* deployment.c */
void run_end(struct run *run);
/* It ends later, and has never run. */
void run_fail(struct run *run, const char *cause);
void deployment_free_if_unused(struct deployment *d);

/* sandbox.c */
/* In an idle one, or else a new one. The code must be installed. */
void run_in_sandbox(struct deployment *d, struct run *run);
void sandboxes_stop_idle(struct deployment *d);
void sandboxes_stop_all(struct deployment *d);
