#include "selftest/session.h"

#include "base/clock.h"
#include "base/path.h"
#include "selftest/workspace.h"
#include "store/lock.h"
#include "supervisor/device_choice.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#define TURN_NS (50 * MILLISECOND_NS)
#define DYING_NS (30 * SECOND_NS)

/* One call. The child works on its own copy, and replies with the findings. */
typedef struct {
    const session *session;
    const job_order *order;
    const child_scope *scope;
    uint64_t stepping_since_ns;
    bool is_stopping, was_replaced;
    run_findings run;
    plan_findings plan;
    const char *complaint; /* the last error or warning */
} call;

static service_options options_for(const session *s, const job_order *order) {
    service_options options = s->options;
    options.path = arena_printf(s->arena, "%s/%s.yaml", s->folder, order->job);
    options.out = path_join(s->arena, s->folder, order->out);
    options.no_tune = order->form == FORM_PLAIN;
    options.form = options.no_tune ? NULL : form_name(order->form);
    const char **sets = ARENA_ARRAY(s->arena, const char *, 2);
    if (order->n > 0) {
        sets[options.overrides.set_count++] = arena_printf(s->arena, "n=%" PRIu64, order->n);
    }
    if (order->steps > 0) {
        sets[options.overrides.set_count++] =
            arena_printf(s->arena, "steps=%" PRIu64, order->steps);
    }
    options.overrides.sets = sets;
    return options;
}

const char *session_results(const session *s, const job_order *order) {
    return arena_printf(s->arena, "%s/%s/%s", s->folder, order->out, order->job);
}

/* In the child ------------------------------------------------------------------------------- */

static service_options begin(call *c, const void *given, const child_scope *scope) {
    *c = *(const call *)given;
    c->scope = scope;
    prctl(PR_SET_NAME, "clrunner");
    workspace_enter(c->session->folder);
    service_options options = c->order ? options_for(c->session, c->order) : c->session->options;
    options.log = scope->log;
    return options;
}

static bool choose_device(const void *given, const child_scope *scope, error *err) {
    call c;
    service_options options = begin(&c, given, scope);
    device_facts *devices = ARENA_ARRAY(scope->arena, device_facts, LIMIT_DEVICES);
    uint32_t count = 0;
    device_matches matches;
    if (!service_devices(&options, devices, &count, err)
        || !devices_match(devices, count, options.overrides.device, &matches, err)) {
        return false;
    }
    child_reply(scope, &devices[matches.indices[0]], sizeof *devices);
    return true;
}

static void note_plan(void *context, const service_job *one) {
    call *c = context;
    if (one->not_admitted != NULL) {
        log_failure(c->scope->log, one->not_admitted);
        return;
    }
    c->plan.tuning = *one->tuning;
    c->plan.step_ps = one->built->forms != NULL ? one->built->forms->step_ps : 0;
    /* The remark on the form itself comes later, and says more. */
    const char *heads[] = {
        "plain launches run: ",
        arena_printf(c->scope->arena, "form %s declined: ", form_name(c->order->form))};
    for (uint32_t i = 0; i < one->plan->remark_count; i++) {
        for (size_t k = 0; k < COUNT_OF(heads); k++) {
            const char *remark = one->plan->remarks[i];
            if (strncmp(remark, heads[k], strlen(heads[k])) == 0) {
                snprintf(c->plan.declined, sizeof c->plan.declined, "%s",
                         remark + strlen(heads[k]));
            }
        }
    }
}

static bool plan_job(const void *given, const child_scope *scope, error *err) {
    call c;
    service_options options = begin(&c, given, scope);
    exit_status status = service_plan(&options, &(service_visitor){note_plan, &c});
    child_reply(scope, &c.plan, sizeof c.plan);
    return status == EXIT_DONE || fail(err, ERROR_JOB, "the plan ended with status %d", status);
}

static void note_progress(void *context, const job_status *running, uint32_t count) {
    call *c = context;
    if (count == 0 || c->is_stopping) {
        return;
    }
    if (c->order->is_killed && running->checkpoint_step > 0
        && running->step > running->checkpoint_step) {
        child_reply(c->scope, &c->run, sizeof c->run);
        raise(SIGKILL);
    }
    if (c->order->stop_ns > 0 && running->steps_per_second > 0) {
        c->stepping_since_ns = c->stepping_since_ns ? c->stepping_since_ns : clock_now_ns();
        uint64_t stepped_ns = clock_now_ns() - c->stepping_since_ns;
        c->run.steps_per_second = running->steps_per_second;
        c->run.last = (memory_sample){running->step, running->memory_bytes};
        c->run.warm = stepped_ns <= c->order->stop_ns / 4 ? c->run.last : c->run.warm;
        c->is_stopping = stepped_ns >= c->order->stop_ns && running->step > c->run.warm.step;
    }
    c->is_stopping |= running->replacements > 0;
    if (c->is_stopping) {
        raise(SIGTERM);
    }
}

static void note_end(void *context, const job_status *status) {
    call *c = context;
    c->run.peak_bytes = status->peak_memory_bytes;
    c->run.peak_gpu_bytes = status->peak_gpu_memory_bytes;
    c->was_replaced = status->replacements > 0;
}

static bool run_job(const void *given, const child_scope *scope, error *err) {
    call c;
    service_options options = begin(&c, given, scope);
    options.progress = (service_progress){.show = note_progress, .ended = note_end, .context = &c};
    exit_status status = service_run(&options);
    child_reply(scope, &c.run, sizeof c.run);
    exit_status ordered = c.order->stop_ns > 0 ? EXIT_STOPPED : EXIT_DONE;
    return (status == ordered && !c.was_replaced && !c.order->is_killed)
           || fail(err, ERROR_JOB, "the run ended with status %d", status);
}

/* In the parent ------------------------------------------------------------------------------ */

static void hear(void *context, log_level level, const char *message) {
    call *c = context;
    bool is_complaint = level <= LOG_LEVEL_WARNING;
    if (is_complaint) {
        c->complaint = arena_string(c->session->arena, message);
    }
    log_say(c->session->options.log, is_complaint ? level : LOG_LEVEL_DETAIL, "%s", message);
}

static bool supervise(session *s, child_work *work, const job_order *order, void *reply,
                      size_t reply_bytes, error *err) {
    call c = {.session = s, .order = order};
    logger log = {hear, &c};
    child_request request = {
        .role = CHILD_WORKER, .work = work, .order = &c, .log = &log, .spare_stdout = true};
    child runner;
    if (s->loop.stopping) {
        return fail(err, ERROR_SYSTEM, "a stop was asked for");
    }
    if (!events_start_child(&s->loop, &runner, &request, err)) {
        return false;
    }
    while (runner.state == CHILD_RUNNING) {
        events_wait(&s->loop, clock_now_ns() + TURN_NS);
        if (s->loop.stopping) {
            child_signal(&runner, SIGINT); /* from the second on, it waits for no checkpoint */
        }
    }
    bool ok = runner.state != CHILD_FAILED && runner.reply.length == reply_bytes;
    if (ok) {
        memcpy(reply, runner.reply.bytes, reply_bytes);
    } else if (runner.state != CHILD_FAILED) {
        error_set(err, ERROR_SYSTEM, "the supervisor %s", child_describe_death(&runner));
    } else if (order != NULL && c.complaint != NULL) {
        error_set(err, ERROR_JOB, "%s", c.complaint);
    } else {
        *err = runner.failure;
    }
    child_close(&runner);
    return ok;
}

bool session_choose_device(session *s, error *err) {
    if (!supervise(s, choose_device, NULL, &s->device, sizeof s->device, err)) {
        return false;
    }
    s->options.overrides.device = arena_printf(s->arena, "%" PRIu32, s->device.index);
    return true;
}

bool session_plan(session *s, const job_order *order, plan_findings *out, error *err) {
    return supervise(s, plan_job, order, out, sizeof *out, err);
}

bool session_run(session *s, const job_order *order, error *err) {
    s->last_run = (run_findings){0};
    bool ok = supervise(s, run_job, order, &s->last_run, sizeof s->last_run, err);
    /* The worker of a killed supervisor dies a moment later, and has the lock until then. */
    const char *results = session_results(s, order);
    uint64_t until_ns = clock_now_ns() + DYING_NS;
    while (lock_test(results).is_held && clock_now_ns() < until_ns) {
        events_wait(&s->loop, clock_now_ns() + TURN_NS);
    }
    return ok;
}

bool session_visit(session *s, const job_order *order, const service_visitor *visitor, error *err) {
    service_options options = options_for(s, order);
    return service_list(&options, visitor) == EXIT_DONE
           || fail(err, ERROR_SYSTEM, "%s.yaml cannot be read", order->job);
}
