#include "process/child.h"

#include "base/checked.h"
#include "base/path.h"
#include "host/resident.h"
#include "host/system_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAYLOAD_BYTES (8 * KIB)
#define LAST_WORDS_BYTES 1500

typedef enum { MESSAGE_LOG, MESSAGE_REPLY, MESSAGE_SUCCESS, MESSAGE_FAILURE } message_kind;

/* The channel keeps messages whole, also when two threads send at once. */
typedef struct {
    uint8_t kind;
    uint8_t detail; /* a log level; at the end, whether programs were run */
    char payload[PAYLOAD_BYTES + 1];
} message;

_Static_assert(sizeof(error) <= PAYLOAD_BYTES, "an error fits one message");

/* Inside the child --------------------------------------------------------------------------- */

static void send_message(int channel, message_kind kind, unsigned detail, const void *bytes,
                         size_t length) {
    message m;
    m.kind = (uint8_t)kind;
    m.detail = (uint8_t)detail;
    memcpy(m.payload, bytes, length);
    while (send(channel, &m, offsetof(message, payload) + length, MSG_NOSIGNAL) < 0
           && errno == EINTR) {
    }
}

static void send_log_line(void *context, log_level level, const char *line) {
    send_message(*(const int *)context, MESSAGE_LOG, level, line, strnlen(line, PAYLOAD_BYTES));
}

void child_reply(const child_scope *scope, const void *bytes, size_t length) {
    for (size_t sent = 0; sent < length; sent += PAYLOAD_BYTES) {
        send_message(scope->channel, MESSAGE_REPLY, 0, (const char *)bytes + sent,
                     min_u64(length - sent, PAYLOAD_BYTES));
    }
}

/* Room for the descriptors beside a message. */
typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(child_descriptors))];
} enclosure;

static struct msghdr envelope(struct iovec *contents, enclosure *beside) {
    return (struct msghdr){.msg_iov = contents,
                           .msg_iovlen = 1,
                           .msg_control = beside,
                           .msg_controllen = sizeof *beside};
}

bool child_receive(const child_scope *scope, void *bytes, size_t length, child_descriptors *given) {
    enclosure beside = {0};
    struct iovec contents = {bytes, length};
    struct msghdr m = envelope(&contents, &beside);
    ssize_t received = TEMP_FAILURE_RETRY(recvmsg(scope->channel, &m, MSG_CMSG_CLOEXEC));
    memcpy(given, beside.bytes + CMSG_LEN(0), sizeof *given);
    return received == (ssize_t)length && beside.header.cmsg_len == CMSG_LEN(sizeof *given);
}

static void kill_own_group(int signal) {
    (void)signal;
    kill(0, SIGKILL);
}

/* A builder takes its linker along. A worker may be deep in a driver, where only SIGKILL reaches
 * it. */
static void die_with(pid_t supervisor, child_role role) {
    int parting = SIGKILL;
    if (role == CHILD_BUILDER) {
        parting = SIGRTMIN;
        sigaction(parting, &(struct sigaction){.sa_handler = kill_own_group}, NULL);
        sigset_t just_that;
        sigemptyset(&just_that);
        sigaddset(&just_that, parting);
        sigprocmask(SIG_UNBLOCK, &just_that, NULL);
    }
    prctl(PR_SET_PDEATHSIG, parting);
    if (getppid() != supervisor) {
        _exit(EXIT_TRY_AGAIN);
    }
}

static void close_all_but(int channel, const int kept[2]) {
    int last = kept[0] > kept[1] ? kept[0] : kept[1];
    last = channel > last ? channel : last;
    for (int descriptor = STDERR_FILENO + 1; descriptor < last; descriptor++) {
        if (descriptor != channel && descriptor != kept[0] && descriptor != kept[1]) {
            close(descriptor);
        }
    }
    closefrom(last + 1);
}

static void arrange_descriptors(const child *c, int channel) {
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    if (c->request.role == CHILD_BUILDER) {
        dup2(nothing, STDOUT_FILENO);
        dup2(c->errors, STDERR_FILENO);
    } else if (c->request.spare_stdout) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    close_all_but(channel, c->request.kept.numbers);
}

_Noreturn static void live(child *c, pid_t supervisor, int channel) {
    bool builds = c->request.role == CHILD_BUILDER;
    setpgid(0, 0);
    die_with(supervisor, c->request.role);
    prctl(PR_SET_NAME, builds ? "clrunner-build" : "clrunner-worker");
    signal(SIGTTOU, SIG_IGN); /* it prints from outside the terminal's foreground group */
    if (builds) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* a warm-up may crash, and no one cares */
    }
    unsetenv("NOTIFY_SOCKET"); /* only the supervisor speaks to systemd */
    arrange_descriptors(c, channel);

    logger log = {.sink = send_log_line, .context = &channel};
    child_scope scope = {.log = &log, .link = c->link, .arena = &c->arena, .channel = channel};
    bool succeeded = c->request.work(c->request.order, &scope, &c->failure);
    fflush(stdout);
    struct rusage programs = {0};
    getrusage(RUSAGE_CHILDREN, &programs);
    send_message(channel, succeeded ? MESSAGE_SUCCESS : MESSAGE_FAILURE, programs.ru_maxrss > 0,
                 &c->failure, succeeded ? 0 : sizeof c->failure);
    _exit(succeeded ? EXIT_DONE : EXIT_TRY_AGAIN);
}

/* In the supervisor -------------------------------------------------------------------------- */

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0) {
        close(*descriptor);
    }
    *descriptor = -1;
}

static bool make_ties(child *c, int *far_end) {
    void *shared =
        mmap(NULL, sizeof *c->link, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        return false;
    }
    c->link = shared;
    if (c->request.role == CHILD_BUILDER) {
        c->errors = memfd_create("clrunner-build", MFD_CLOEXEC);
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        return false;
    }
    c->channel = ends[0];
    *far_end = ends[1];
    return true;
}

bool child_start(child *c, const child_request *request, error *err) {
    *c = (child){.state = CHILD_DIED, .request = *request, .channel = -1, .errors = -1};
    c->reply.arena = &c->arena;
    fflush(NULL);
    malloc_trim(0); /* the child would count every page that the supervisor has done with */
    pid_t supervisor = getpid();
    int far_end = -1;
    c->pid = make_ties(c, &far_end) ? fork() : -1;
    if (c->pid == 0) {
        live(c, supervisor, far_end);
    }
    if (c->pid < 0) {
        error_set_errno(err, ERROR_SYSTEM, "cannot start a process");
        close_descriptor(&far_end);
        child_close(c);
        return false;
    }
    close_descriptor(&far_end);
    setpgid(c->pid, c->pid);                          /* whichever of the two comes first */
    madvise(c->link, sizeof *c->link, MADV_DONTFORK); /* out of other jobs' kernels' reach */
    c->state = CHILD_RUNNING;
    return true;
}

static void take_message(child *c, message *m, size_t length) {
    const child_request *request = &c->request;
    m->payload[length] = '\0';
    if (m->kind == MESSAGE_LOG && m->detail <= LOG_LEVEL_DETAIL) {
        log_say(request->log, (log_level)m->detail, "%s%s%s",
                request->subject ? request->subject : "", request->subject ? ": " : "", m->payload);
    } else if (m->kind == MESSAGE_REPLY) {
        text_add_bytes(&c->reply, m->payload, length);
    } else if (m->kind == MESSAGE_SUCCESS) {
        c->told = CHILD_SUCCEEDED;
        c->ran_programs = m->detail != 0;
    } else if (m->kind == MESSAGE_FAILURE && length == sizeof c->failure) {
        c->told = CHILD_FAILED;
        memcpy(&c->failure, m->payload, length);
    }
}

static void take_messages(child *c) {
    while (c->channel >= 0) {
        message m;
        ssize_t length = recv(c->channel, &m, sizeof m - 1, MSG_DONTWAIT);
        if (length >= (ssize_t)offsetof(message, payload)) {
            take_message(c, &m, (size_t)length - offsetof(message, payload));
        } else if (length < 0 && errno == EAGAIN) {
            return;
        } else if (length >= 0 || errno != EINTR) {
            close_descriptor(&c->channel);
        }
    }
}

/* The group is killed while its leader is still there, so its number can name no other. What the
 * child leaves behind falls to the supervisor, which is a subreaper. */
static void reap(child *c) {
    kill(-c->pid, SIGKILL);
    int status = 0;
    struct rusage usage = {0};
    while (wait4(c->pid, &status, 0, &usage) < 0 && errno == EINTR) {
    }
    while (waitpid(-c->pid, NULL, 0) > 0 || errno == EINTR) {
    }
    take_messages(c);
    c->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    c->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    c->peak_bytes = (uint64_t)usage.ru_maxrss * KIB;
    c->state = c->told != CHILD_IDLE ? c->told : CHILD_DIED;
}

void child_attend(child *c) {
    if (c->state != CHILD_RUNNING) {
        return;
    }
    take_messages(c);
    siginfo_t ended = {0};
    if (waitid(P_PID, (id_t)c->pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0
        && ended.si_pid != 0) {
        reap(c);
    }
}

bool child_send(const child *c, void *bytes, size_t length, child_descriptors given) {
    enclosure beside = {.header = {.cmsg_len = CMSG_LEN(sizeof given),
                                   .cmsg_level = SOL_SOCKET,
                                   .cmsg_type = SCM_RIGHTS}};
    memcpy(beside.bytes + CMSG_LEN(0), &given, sizeof given);
    struct iovec contents = {bytes, length};
    struct msghdr m = envelope(&contents, &beside);
    return sendmsg(c->channel, &m, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)length;
}

void child_signal(const child *c, int signal) {
    if (c->state == CHILD_RUNNING) {
        kill(-c->pid, signal);
    }
}

/* Between vfork and exec, a program shows its parent's memory as its own. */
static bool is_still_this_program(long pid) {
    struct stat ours;
    struct stat theirs;
    return stat("/proc/self/exe", &ours) == 0
           && stat(path_format("/proc/%ld/exe", pid).text, &theirs) == 0
           && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static uint64_t descendants_bytes(long parent) {
    uint64_t bytes = 0;
    arena scratch = {0};
    glob_t lists = {0};
    glob(path_format("/proc/%ld/task/*/children", parent).text, GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        char *at = system_file_read(lists.gl_pathv[i], &scratch);
        for (long pid = 0; (pid = strtol(at, &at, 10)) > 0;) {
            if (!is_still_this_program(pid)) {
                bytes += resident_memory_of((pid_t)pid).now_bytes + descendants_bytes(pid);
            }
        }
    }
    globfree(&lists);
    arena_free(&scratch);
    return bytes;
}

uint64_t child_programs_bytes(const child *c) {
    return c->state == CHILD_RUNNING ? descendants_bytes(c->pid) : 0;
}

uint64_t child_processor_ns(const child *c) {
    clockid_t clock = 0;
    struct timespec used;
    if (clock_getcpuclockid(c->pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
        return 0;
    }
    return (uint64_t)used.tv_sec * SECOND_NS + (uint64_t)used.tv_nsec;
}

const char *child_describe_death(child *c) {
    static const struct {
        int signal;
        const char *words;
    } known[] = {
        {SIGSEGV, "SIGSEGV (a bad memory access)"},
        {SIGBUS, "SIGBUS (a bad memory access)"},
        {SIGILL, "SIGILL (an illegal instruction)"},
        {SIGTRAP, "SIGTRAP (a trap)"},
        {SIGFPE, "SIGFPE (an arithmetic fault)"},
        {SIGABRT, "SIGABRT (the driver or the C library gave up)"},
        {SIGKILL, "SIGKILL (from outside, or because the system ran out of memory)"},
    };
    if (c->signal == 0) {
        return arena_printf(&c->arena, "exited with status %d", c->exit_code);
    }
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].signal == c->signal) {
            return arena_printf(&c->arena, "was killed by %s", known[i].words);
        }
    }
    return arena_printf(&c->arena, "was killed by signal %d (%s)", c->signal, strsignal(c->signal));
}

const char *child_last_words(child *c) {
    off_t end = c->errors >= 0 ? lseek(c->errors, 0, SEEK_END) : 0;
    if (end <= 0) {
        return "";
    }
    char *words = arena_alloc(&c->arena, LAST_WORDS_BYTES + 1, 1);
    ssize_t length = pread(c->errors, words, LAST_WORDS_BYTES,
                           (off_t)capped_sub((uint64_t)end, LAST_WORDS_BYTES));
    while (length > 0 && words[length - 1] == '\n') {
        words[--length] = '\0';
    }
    return words;
}

void child_close(child *c) {
    if (c->state == CHILD_IDLE) {
        return;
    }
    if (c->state == CHILD_RUNNING) {
        reap(c);
    }
    close_descriptor(&c->channel);
    close_descriptor(&c->errors);
    if (c->link != NULL) {
        munmap(c->link, sizeof *c->link);
    }
    arena_free(&c->arena);
    c->state = CHILD_IDLE;
    c->link = NULL;
}
