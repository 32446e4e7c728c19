#include "process/subtask.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/units.h"
#include "host/resident.h"
#include "process/driver_crash.h"

#define SAMPLE_NS (10 * MILLISECOND_NS)

/* A linker can come and go between two samples, and the system's figure for it is its parent's. */
#define LINKER_BYTES (32 * MIB)

/* A compiler's memory keeps changing. A launch that leaves it as it is for this long, on a busy
 * processor or waiting for a device, is running and not compiling. */
#define BUSY_LAUNCH_NS (2 * SECOND_NS)
#define WAITING_LAUNCH_NS (20 * SECOND_NS)

typedef enum { CUT_NOT, CUT_STOPPED, CUT_OUTGREW, CUT_LATE, CUT_ENDLESS } cut_reason;

typedef struct {
    const subtask *what;
    child child;
    uint64_t started_ns;
    uint64_t supervisor_bytes;
    uint64_t own_peak_bytes;
    uint64_t programs_peak_bytes;
    /* What was last seen to change, and when. */
    uint32_t variant;
    uint64_t held_bytes;
    uint64_t changed_ns;
    uint64_t changed_processor_ns;
} watched_child;

static bool launch_is_endless(watched_child *l, uint64_t held_bytes, uint64_t now_ns) {
    uint32_t variant = l->child.link->variant;
    uint64_t processor_ns = child_processor_ns(&l->child);
    if (variant == 0 || variant != l->variant || held_bytes != l->held_bytes) {
        l->variant = variant;
        l->held_bytes = held_bytes;
        l->changed_ns = now_ns;
        l->changed_processor_ns = processor_ns;
        return false;
    }
    uint64_t still_ns = now_ns - l->changed_ns;
    return still_ns >= WAITING_LAUNCH_NS
           || (still_ns >= BUSY_LAUNCH_NS
               && processor_ns >= l->changed_processor_ns + BUSY_LAUNCH_NS);
}

static cut_reason look(watched_child *l, const event_loop *loop) {
    uint64_t now_ns = clock_now_ns();
    uint64_t own_bytes = resident_memory_of(l->child.pid).now_bytes;
    uint64_t programs_bytes = child_programs_bytes(&l->child);
    l->own_peak_bytes = max_u64(l->own_peak_bytes, own_bytes);
    l->programs_peak_bytes = max_u64(l->programs_peak_bytes, programs_bytes);
    l->changed_ns = max_u64(l->changed_ns, loop->awake_ns);
    if (loop->stopping) {
        return CUT_STOPPED;
    }
    uint64_t cap_bytes = l->what->cap_bytes;
    if (cap_bytes != 0 && l->supervisor_bytes + own_bytes + programs_bytes > cap_bytes) {
        return CUT_OUTGREW;
    }
    uint64_t timeout_ns = l->what->timeout_ns;
    if (timeout_ns != 0 && now_ns - max_u64(l->started_ns, loop->awake_ns) > timeout_ns) {
        return CUT_LATE;
    }
    return launch_is_endless(l, own_bytes + programs_bytes, now_ns) ? CUT_ENDLESS : CUT_NOT;
}

static cut_reason watch_to_the_end(event_loop *loop, watched_child *l) {
    cut_reason cut = CUT_NOT;
    while (l->child.state == CHILD_RUNNING) {
        if (cut == CUT_NOT && (cut = look(l, loop)) != CUT_NOT) {
            child_signal(&l->child, SIGKILL);
        }
        if (l->what->held_bytes != NULL) {
            *l->what->held_bytes = l->supervisor_bytes + l->held_bytes;
        }
        events_wait(loop, clock_now_ns() + SAMPLE_NS);
    }
    return cut;
}

static uint64_t peak_bytes(const watched_child *l) {
    uint64_t programs_bytes = l->programs_peak_bytes;
    if (l->child.ran_programs) {
        programs_bytes = max_u64(programs_bytes, LINKER_BYTES);
    }
    return l->supervisor_bytes + max_u64(l->own_peak_bytes, l->child.peak_bytes) + programs_bytes;
}

static bool explain_death(watched_child *l, cut_reason cut, subtask_result *result, error *err) {
    const char *doing = l->what->doing;
    if (cut == CUT_OUTGREW) {
        result->outgrew = true;
        return fail(err, ERROR_REFUSED, "%s takes more than %s", doing,
                    format_bytes(l->what->cap_bytes).text);
    }
    if (cut == CUT_LATE) {
        return fail(err, ERROR_SYSTEM,
                    "the OpenCL driver was still %s after %s, and is taken for hung; "
                    "check it with another OpenCL program, such as clinfo",
                    doing, format_duration(l->what->timeout_ns).text);
    }
    result->died = true;
    result->signal = l->child.signal;
    result->variant = cut == CUT_ENDLESS || l->child.signal != SIGKILL ? l->child.link->variant : 0;
    const char *words = result->last_words;
    bool blames_driver = l->what->device != NULL && driver_crashed_compiling(&l->child);
    error_set(err, ERROR_SYSTEM, "%sthe process that was %s %s",
              blames_driver ? DRIVER_CRASH_WORDS : "", doing,
              cut == CUT_ENDLESS ? "hung" : child_describe_death(&l->child));
    if (blames_driver) {
        driver_crash_advise(l->what->device, err);
    }
    if (words[0] != '\0') {
        error_append(err, "%s it printed:\n%s", blames_driver ? "\n  Before that" : ", after",
                     words);
    }
    return false;
}

static bool conclude(event_loop *loop, watched_child *l, cut_reason cut, subtask_result *result,
                     error *err) {
    if (cut == CUT_STOPPED) {
        return events_may_go_on(loop, err);
    }
    if (l->child.state == CHILD_DIED) {
        return explain_death(l, cut, result, err);
    }
    const char *words = result->last_words;
    if (words[0] != '\0') {
        log_detail(loop->log, "while %s, the driver printed:\n%s", l->what->doing, words);
    }
    if (l->child.state == CHILD_FAILED) {
        *err = l->child.failure;
        result->variant = l->child.link->variant;
        return false;
    }
    return true;
}

bool subtask_run(event_loop *loop, const subtask *what, arena *a, subtask_result *result,
                 error *err) {
    *result = (subtask_result){0};
    watched_child l = {.what = what, .started_ns = clock_now_ns()};
    child_request request = {.role = CHILD_BUILDER,
                             .work = what->work,
                             .order = what->order,
                             .log = loop->log,
                             .subject = what->subject};
    if (!events_may_go_on(loop, err) || !events_start_child(loop, &l.child, &request, err)) {
        return false;
    }
    l.supervisor_bytes = resident_memory_of(0).now_bytes;
    cut_reason cut = watch_to_the_end(loop, &l);
    result->peak_bytes = peak_bytes(&l);
    result->reply_bytes = l.child.reply.length;
    result->reply = arena_copy(a, text_string(&l.child.reply), l.child.reply.length);
    result->last_words = arena_string(a, child_last_words(&l.child));
    bool succeeded = conclude(loop, &l, cut, result, err);
    child_close(&l.child);
    return succeeded;
}
