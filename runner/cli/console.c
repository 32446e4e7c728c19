#include "cli/console.h"

#include "base/clock.h"
#include "base/safe_text.h"
#include "cli/progress_bar.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Off a terminal, progress is logged ever more seldom. */
#define FIRST_REPORT_NS (5 * SECOND_NS)
#define RAREST_REPORT_NS (600 * SECOND_NS)

#define ERASE_LINE "\x1b[K"
#define ERASE_BELOW "\x1b[J"
#define WRAP_OFF "\x1b[?7l"
#define WRAP_ON "\x1b[?7h"

/* Returns 0 or an errno. Another process may have made the descriptor non-blocking. */
static int write_string(int fd, const char *string) {
    for (size_t left = strlen(string); left > 0;) {
        ssize_t written = write(fd, string, left);
        if (written >= 0) {
            string += written;
            left -= (size_t)written;
        } else if (errno == EAGAIN) {
            (void)poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

/* Escapes keep users' control characters from a terminal. Reals read back exactly, and 0.1 keeps
 * its short spelling unless a neighbour needs all 17 digits. */
static const char *dump(json_t *value, arena *a) {
    char *dumped = json_dumps(value, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_t *again = dumped != NULL ? json_loads(dumped, 0, NULL) : NULL;
    if (!json_equal(value, again)) {
        free(dumped);
        dumped = json_dumps(value, JSON_ENSURE_ASCII);
    }
    const char *line = arena_string(a, dumped != NULL ? dumped : "null");
    free(dumped);
    json_decref(again);
    json_decref(value);
    return line;
}

void console_event(console *c, json_t *event) {
    arena scratch = {0};
    const char *line = arena_printf(&scratch, "%s\n", dump(event, &scratch));
    if (c->events != 0 && write_string(c->events, line) == EPIPE) {
        c->events = 0;
        (void)kill(getpid(), SIGTERM);
    }
    arena_free(&scratch);
}

static void hide_bar(console *c) {
    if (c->shows_bar) {
        (void)write_string(STDERR_FILENO, "\r" ERASE_BELOW);
        c->shows_bar = false;
    }
}

/* Editors jump to "jobs.yaml:7:9: …" only where it begins the line. */
static bool begins_with_place(const char *message) {
    const char *end = strstr(message, ": ");
    if (end == NULL || memchr(message, '\n', (size_t)(end - message)) != NULL) {
        return false;
    }
    const char *at = end;
    while (at > message && at[-1] >= '0' && at[-1] <= '9') {
        at--;
    }
    return at < end && at > message && at[-1] == ':';
}

static void compose_for_journal(log_level level, const char *message, text *out) {
    static const int priorities[] = {[LOG_LEVEL_ERROR] = 3,
                                     [LOG_LEVEL_WARNING] = 4,
                                     [LOG_LEVEL_INFO] = 6,
                                     [LOG_LEVEL_DETAIL] = 7};
    while (*message != '\0') {
        size_t length = strcspn(message, "\n");
        text_printf(out, "<%d>%.*s\n", priorities[level], (int)length, message);
        message += length + (message[length] == '\n');
    }
}

static void compose(const console *c, log_level level, const char *message, text *out) {
    static const char *const colours[] = {[LOG_LEVEL_ERROR] = "\x1b[31m",
                                          [LOG_LEVEL_WARNING] = "\x1b[33m",
                                          [LOG_LEVEL_INFO] = "",
                                          [LOG_LEVEL_DETAIL] = "\x1b[2m"};
    const char *colour = c->has_colour ? colours[level] : "";
    size_t first_line = strcspn(message, "\n");
    text_printf(out, "%s%s%s%.*s%s%s\n", colour,
                level == LOG_LEVEL_ERROR && begins_with_place(message) ? "" : "clrunner: ",
                level == LOG_LEVEL_WARNING ? "warning: " : "", (int)first_line, message,
                colour[0] != '\0' ? "\x1b[m" : "", message + first_line);
}

static json_t *log_event(log_level level, const char *message, arena *a) {
    static const char *const levels[] = {[LOG_LEVEL_ERROR] = "error",
                                         [LOG_LEVEL_WARNING] = "warning",
                                         [LOG_LEVEL_INFO] = "info",
                                         [LOG_LEVEL_DETAIL] = "detail"};
    const char *place = begins_with_place(message)
                            ? arena_copy(a, message, (size_t)(strstr(message, ": ") - message))
                            : NULL;
    return json_pack("{ss ss so so}", "event", "log", "level", levels[level], "place",
                     json_safe_string(place), "message", json_safe_string(message));
}

static void say(void *context, log_level level, const char *message) {
    console *c = context;
    if (level > c->most) {
        return;
    }
    int cause = errno;
    arena scratch = {0};
    text line = {.arena = &scratch};
    message = encoding_safe_copy(message, SAFE_FOR_TERMINAL, &scratch);
    if (c->events != 0) {
        console_event(c, log_event(level, message, &scratch));
    } else if (c->is_journal) {
        compose_for_journal(level, message, &line);
    } else {
        compose(c, level, message, &line);
    }
    hide_bar(c);
    (void)write_string(STDERR_FILENO, text_string(&line));
    arena_free(&scratch);
    errno = cause;
}

/* The variable is inherited, so it counts only while it names standard error. */
static bool writes_to_journal(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat facts;
    if (stream == NULL || fstat(STDERR_FILENO, &facts) != 0) {
        return false;
    }
    char own[48];
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)facts.st_dev, (uintmax_t)facts.st_ino);
    return strcmp(stream, own) == 0;
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value == NULL ? "" : value;
}

static bool speaks_utf8(void) {
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *locale = variable(names[i]);
        if (locale[0] != '\0') {
            return strcasestr(locale, "utf-8") != NULL || strcasestr(locale, "utf8") != NULL;
        }
    }
    return false;
}

void console_open(console *c) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0) {
            (void)open("/dev/null", O_RDWR); /* NOLINT(android-cloexec-open): takes the lowest */
        }
    }
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN); /* a file size limit is then an error with a name */
    bool is_terminal = isatty(STDERR_FILENO) && strcmp(variable("TERM"), "dumb") != 0;
    *c = (console){
        .log = {say, c},
        .most = LOG_LEVEL_INFO,
        .is_terminal = is_terminal,
        .is_journal = writes_to_journal(),
        .has_colour = is_terminal && variable("NO_COLOR")[0] == '\0',
        .has_unicode = speaks_utf8(),
    };
}

/* Not from the background, and never where the write would hold up the supervisor. */
static bool may_draw(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    struct pollfd terminal = {.fd = STDERR_FILENO, .events = POLLOUT};
    return (foreground <= 0 || foreground == getpgrp()) && poll(&terminal, 1, 0) == 1
           && terminal.revents == POLLOUT;
}

/* The cursor returns to the bar's beginning, so what a kernel prints is never erased. */
static void draw_bar(console *c, const job_status *running, uint32_t count, arena *a) {
    struct winsize window = {0};
    (void)ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    progress_style style = {.columns = window.ws_col > 0 ? window.ws_col - 1U : 79,
                            .has_colour = c->has_colour,
                            .has_unicode = c->has_unicode};
    uint32_t rows = window.ws_row > 2 ? window.ws_row - 1U : 23;
    uint32_t shown = count > rows ? rows - 1 : count;
    const char *const *lines = progress_lines(running, shown, style, a);
    text bar = {.arena = a};
    text_add(&bar, WRAP_OFF "\r");
    for (uint32_t i = 0; i < shown; i++) {
        text_printf(&bar, "%s%s" ERASE_LINE, i > 0 ? "\n" : "", lines[i]);
    }
    if (shown < count) {
        text_printf(&bar, "\nand %" PRIu32 " more", count - shown);
    }
    text_add(&bar, ERASE_BELOW "\r" WRAP_ON);
    if (count > 1) {
        text_printf(&bar, "\x1b[%" PRIu64 "A", min_u64(count, rows) - 1);
    }
    (void)write_string(STDERR_FILENO, text_string(&bar));
    c->shows_bar = true;
}

/* Only of jobs that are stepping: the others' phases have lines of their own. */
static void report(console *c, const job_status *running, uint32_t count, arena *a) {
    uint64_t now_ns = clock_now_ns();
    uint64_t due_ns = c->report_due_ns;
    for (uint32_t i = 0; i < count; i++) {
        if (running[i].activity == NULL && c->began_ns == 0) {
            c->began_ns = now_ns;
            c->report_due_ns = due_ns = now_ns + FIRST_REPORT_NS;
        } else if (running[i].activity == NULL && now_ns >= due_ns) {
            log_info(&c->log, "%s", progress_sentence(&running[i], a));
            c->report_due_ns = now_ns + min_u64(now_ns - c->began_ns, RAREST_REPORT_NS);
        }
    }
}

/* A reader that lags misses some, and holds up no run. */
static void send_progress(console *c, const job_status *running, uint32_t count) {
    if (poll(&(struct pollfd){.fd = c->events, .events = POLLOUT}, 1, 0) != 1) {
        return;
    }
    json_t *jobs = json_array();
    for (uint32_t i = 0; i < count; i++) {
        json_array_append_new(jobs, status_to_json(&running[i]));
    }
    console_event(c, json_pack("{ss so so}", "event", "progress", "ended",
                               json_size(c->ended_count), "running", jobs));
}

void console_progress(console *c, const job_status *running, uint32_t count) {
    arena scratch = {0};
    if (c->events != 0) {
        send_progress(c, running, count);
    } else if (count == 0 || c->most < LOG_LEVEL_INFO) {
        hide_bar(c);
    } else if (!c->is_terminal) {
        report(c, running, count, &scratch);
    } else if (may_draw()) {
        draw_bar(c, running, count, &scratch);
    }
    arena_free(&scratch);
}

void console_print_exactly(console *c, const char *string) {
    hide_bar(c);
    if (c->output_errno == 0) {
        c->output_errno = write_string(STDOUT_FILENO, string);
    }
}

void console_print(console *c, const char *string) {
    arena scratch = {0};
    console_print_exactly(c, encoding_safe_copy(string, SAFE_FOR_TERMINAL, &scratch));
    arena_free(&scratch);
}

void console_print_item(console *c, json_t *item) {
    arena scratch = {0};
    const char *before =
        c->item_count++ > 0 ? "," : arena_printf(&scratch, "{\"%s\": [", c->list_key);
    console_print_exactly(c, arena_printf(&scratch, "%s\n  %s", before, dump(item, &scratch)));
    arena_free(&scratch);
}

void console_end_list(console *c, exit_status status) {
    if (c->item_count > 0) {
        console_print_exactly(c, "\n]}\n");
    } else if (c->list_key != NULL && (status == EXIT_DONE || status == EXIT_STOPPED)) {
        char empty[32];
        snprintf(empty, sizeof empty, "{\"%s\": []}\n", c->list_key);
        console_print_exactly(c, empty);
    }
}

bool console_close(console *c, error *err) {
    hide_bar(c);
    errno = c->output_errno;
    return errno == 0 || errno == EPIPE
           || fail_errno(err, ERROR_SYSTEM, "cannot write to standard output");
}
