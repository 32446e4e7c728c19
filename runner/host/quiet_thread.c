#include "host/quiet_thread.h"

#include <errno.h>
#include <signal.h>

#define STACK_BYTES MIB

bool quiet_thread_start(pthread_t *thread, void *(*run)(void *context), void *context,
                        const char *purpose, error *err) {
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int cause = pthread_create(thread, &attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    errno = cause;
    return cause == 0 || fail_errno(err, ERROR_SYSTEM, "cannot start the thread that %s", purpose);
}
