#include "process/events.h"

#include "base/checked.h"
#include "base/clock.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define KEEP_UP_NS (20 * MILLISECOND_NS)

/* A turn that comes this late means that the process was frozen, most likely with its children. */
#define SUSPENDED_NS SECOND_NS

static bool is_ignored(int signal) {
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool events_open(event_loop *loop, const logger *log, bool hangup_rereads, error *err) {
    *loop = (event_loop){.log = log,
                         .deadline_ns = NEVER_NS,
                         .hangup_rereads = hangup_rereads,
                         .descriptor = -1,
                         .tend_due_ns = NEVER_NS};
    static const int handled[] = {SIGTERM, SIGINT,  SIGHUP,  SIGUSR1,
                                  SIGUSR2, SIGXCPU, SIGTSTP, SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(handled); i++) {
        sigaddset(&set, handled[i]);
    }
    sigprocmask(SIG_BLOCK, &set, &loop->former_mask);
    if (!hangup_rereads && is_ignored(SIGHUP)) { /* under nohup */
        sigdelset(&set, SIGHUP);
    }
    signal(SIGCHLD, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead, and says why */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    loop->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    return loop->signals >= 0 || fail_errno(err, ERROR_SYSTEM, "cannot listen for signals");
}

void events_close(event_loop *loop, bool unblock) {
    if (loop->signals >= 0) {
        close(loop->signals);
    }
    if (unblock) {
        sigprocmask(SIG_SETMASK, &loop->former_mask, NULL);
    }
}

bool events_start_child(event_loop *loop, child *c, const child_request *request, error *err) {
    if (loop->child_count == COUNT_OF(loop->children)) {
        return fail(err, ERROR_SYSTEM, "cannot start more than %d processes", LIMIT_PARALLEL);
    }
    if (!child_start(c, request, err)) {
        return false;
    }
    loop->children[loop->child_count++] = c;
    return true;
}

static void begin_stop(event_loop *loop, const char *cause, const char *hint) {
    if (!loop->stopping) {
        loop->stopping = true;
        notify_stopping(&loop->notifier);
        log_info(loop->log, "stopping: %s%s", cause, loop->child_count > 0 ? hint : "");
    }
}

static void signal_children(const event_loop *loop, int signal) {
    for (uint32_t i = 0; i < loop->child_count; i++) {
        child_signal(loop->children[i], signal);
    }
}

/* Ctrl-Z reaches only the supervisor, and a worker must not run on without its guard. */
static void suspend(event_loop *loop) {
    signal_children(loop, SIGSTOP);
    raise(SIGSTOP);
    signal_children(loop, SIGCONT);
    loop->awake_ns = clock_now_ns();
}

static void take_signal(event_loop *loop, int signal) {
    switch (signal) {
    case SIGINT:
        loop->hurrying = loop->interrupted;
        loop->interrupted = true;
        begin_stop(loop, "interrupted", "; a second Ctrl-C does not wait for the checkpoint");
        break;
    case SIGHUP:
        if (loop->hangup_rereads) {
            loop->reread_asked = true;
        } else {
            begin_stop(loop, "got SIGHUP", "");
        }
        break;
    case SIGTERM: begin_stop(loop, "got SIGTERM", ""); break;
    case SIGUSR1: begin_stop(loop, "got SIGUSR1", ""); break;
    case SIGUSR2: begin_stop(loop, "got SIGUSR2", ""); break;
    case SIGXCPU: begin_stop(loop, "got SIGXCPU", ""); break;
    case SIGTSTP: suspend(loop); break;
    default: break; /* SIGCHLD only ends the wait */
    }
}

static void take_signals(event_loop *loop) {
    struct signalfd_siginfo info;
    while (read(loop->signals, &info, sizeof info) == sizeof info) {
        take_signal(loop, (int)info.ssi_signo);
    }
}

static void forget_ended(event_loop *loop) {
    for (uint32_t i = loop->child_count; i-- > 0;) {
        if (loop->children[i]->state != CHILD_RUNNING) {
            loop->children[i] = loop->children[--loop->child_count];
        }
    }
}

static void attend_children(event_loop *loop) {
    for (uint32_t i = 0; i < loop->child_count; i++) {
        child_attend(loop->children[i]);
    }
    forget_ended(loop);
}

void events_end_child(event_loop *loop, child *c) {
    child_close(c);
    forget_ended(loop);
}

static void sleep_until(event_loop *loop, uint64_t until_ns) {
    struct pollfd waited[COUNT_OF(loop->children) + 2];
    nfds_t count = 0;
    waited[count++] = (struct pollfd){loop->descriptor_ready ? -1 : loop->descriptor, POLLIN, 0};
    waited[count++] = (struct pollfd){loop->signals, POLLIN, 0};
    for (uint32_t i = 0; i < loop->child_count; i++) {
        waited[count++] = (struct pollfd){loop->children[i]->channel, POLLIN, 0};
    }
    uint64_t span_ns = capped_sub(until_ns, clock_now_ns());
    struct timespec span = {(time_t)(span_ns / SECOND_NS), (long)(span_ns % SECOND_NS)};
    if (ppoll(waited, count, until_ns == NEVER_NS ? NULL : &span, NULL) > 0
        && waited[0].revents != 0) {
        loop->descriptor_ready = true;
    }
}

void events_wait(event_loop *loop, uint64_t until_ns) {
    uint64_t due_ns = min_u64(loop->tend_due_ns, notify_tick(&loop->notifier, clock_now_ns()));
    due_ns = min_u64(due_ns, loop->stopping ? NEVER_NS : loop->deadline_ns);
    sleep_until(loop, min_u64(until_ns, due_ns));
    take_signals(loop);
    attend_children(loop);
    loop->turned_ns = clock_now_ns();
    if (loop->turned_ns > capped_add(loop->tend_due_ns, SUSPENDED_NS)) {
        loop->awake_ns = loop->turned_ns;
    }
    if (loop->turned_ns >= loop->deadline_ns) {
        begin_stop(loop, "--max-time has passed", "");
    }
    if (loop->tend != NULL) {
        loop->tend_due_ns = loop->tend(loop->context, loop->turned_ns);
    }
}

bool events_may_go_on(const event_loop *loop, error *err) {
    return !loop->stopping || fail(err, ERROR_STOPPED, "a stop was asked for");
}

void events_keep_up(event_loop *loop) {
    if (clock_now_ns() - loop->turned_ns >= KEEP_UP_NS) {
        events_wait(loop, 0);
    }
}
