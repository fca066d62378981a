/* Work handed to another thread, or to a later moment on this one. */
#pragma once

struct task {
    void (*run)(struct task *);
    struct task *next; /* the executor's, while it holds the task */
};

/* A thread that runs tasks in the order given: an event loop, or a test's plain list. */
struct executor {
    /* From any thread. The task runs later on the executor's thread, never inside this call. */
    void (*post)(struct executor *, struct task *);
    /* From the executor's thread. The task runs on some thread that may block, and posts its own result back.
     */
    void (*offload)(struct executor *, struct task *);
    /* The same for a task that mostly computes. However many wait, they delay no offloaded task, and they
     * give way when cores are short. */
    void (*compute)(struct executor *, struct task *);
};
