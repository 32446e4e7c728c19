/* A child of the supervisor. It is forked without exec, so it inherits the resolved job; it has a
 * process group of its own, and dies with the supervisor. Its log lines and its result come back as
 * messages, and it shares one engine_link with the supervisor. The stop signals must be blocked
 * before it starts: it keeps them so, which hides them from the driver's handlers. */
#pragma once

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "model/engine_link.h"

#include <sys/types.h>

/* What the work is given, inside the child. */
typedef struct {
    const logger *log;
    engine_link *link;
    arena *arena;
    int channel;
} child_scope;

typedef bool child_work(const void *order, const child_scope *scope, error *err);

/* That a child is given: a job's lock and its folder. */
typedef struct {
    int numbers[2];
} child_descriptors;

/* Adds to the bytes that the supervisor finds in `reply`. */
void child_reply(const child_scope *scope, const void *bytes, size_t length);

/* Waits for what `child_send` sends. False if no more will come. */
MUST_USE bool child_receive(const child_scope *scope, void *bytes, size_t length,
                            child_descriptors *given);

typedef enum {
    CHILD_BUILDER, /* prints nowhere: its standard error is kept, to explain a crash */
    CHILD_WORKER,
} child_role;

typedef struct {
    child_role role;
    child_work *work;
    const void *order;
    const logger *log;
    const char *subject;    /* stands before each of its log lines; may be NULL */
    child_descriptors kept; /* stay open, beside the standard three; or zeros */
    bool spare_stdout;      /* what it prints goes to standard error */
} child_request;

typedef enum {
    CHILD_IDLE,
    CHILD_RUNNING,
    CHILD_SUCCEEDED,
    CHILD_FAILED, /* the work did, with `failure` */
    CHILD_DIED,   /* before it could say how the work went */
} child_state;

/* `(child){0}` is idle. It must not move while it runs. */
typedef struct {
    child_state state;
    child_request request;
    pid_t pid;
    int channel; /* -1 once it has hung up */
    int errors;
    engine_link *link;
    arena arena;
    text reply;
    child_state told; /* what it has said of its end */
    error failure;
    /* Once it has ended. */
    int signal; /* that killed it, or 0 */
    int exit_code;
    uint64_t peak_bytes;
    bool ran_programs; /* such as the linker */
} child;

MUST_USE bool child_start(child *c, const child_request *request, error *err);

/* Takes in its messages and notices its end, without waiting. When it ends, whatever it had
 * started is ended too. */
void child_attend(child *c);

/* Gives a child that waits a few bytes, and copies of the descriptors. False if it has gone. */
MUST_USE bool child_send(const child *c, void *bytes, size_t length, child_descriptors given);

/* To its whole process group. */
void child_signal(const child *c, int signal);

/* What the programs that it has started hold now. */
uint64_t child_programs_bytes(const child *c);

/* The processor time that it has used; 0 if that cannot be learnt. */
uint64_t child_processor_ns(const child *c);

/* Of one that died: "was killed by SIGSEGV (segmentation fault)", or "exited with status 1". */
const char *child_describe_death(child *c);

/* The end of what a builder wrote to standard error, or "". */
const char *child_last_words(child *c);

/* Kills it if it runs, and leaves it idle. */
void child_close(child *c);
