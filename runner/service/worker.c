#include "service/worker.h"

#include "admit/builder.h"
#include "base/clock.h"
#include "host/resident.h"
#include "supervisor/device_list.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    const prepared *job;
    const engine_order *order;
    child_descriptors lock;
} first_job;

/* What admission found for a later job. The worker has the job file, and works out the rest. */
typedef struct {
    uint32_t entry;
    engine_order order;    /* the worker gives it a plan and a folder */
    machine_limits limits; /* their names are constants; their origins are left out */
    driver_share driver;
    uint64_t heap_bytes;
    uint64_t total_bytes;
    form_choice forms;
    bool has_forms;
} later_job;

typedef struct {
    engine_report report; /* the worker waits if it `is_clean` */
    uint64_t peak_bytes;
} worker_reply;

static child_descriptors descriptors_of(const folder_lock *lock) {
    return (child_descriptors){{lock->descriptor, lock->folder.descriptor}};
}

/* Inside the worker -------------------------------------------------------------------------- */

static bool run_job(const prepared *p, engine_order order, child_descriptors lock,
                    engine_device *on, const child_scope *scope, engine_report *report,
                    error *err) {
    engine_job what = p->what;
    what.log = scope->log;
    what.link = scope->link;
    order.on = on;
    order.plan = &p->plan;
    order.folder = p->folder;
    order.lock = &(folder_lock){lock.numbers[0], true, {p->folder, lock.numbers[1], true, NULL}};
    return engine_run(&what, &order, report, err);
}

/* Files may have changed since the supervisor read them, so the outcome is compared. */
static bool admit_again(prepared *p, const later_job *given, const device_facts *facts) {
    error ignored;
    p->device = *facts;
    p->limits = given->limits;
    if (!prepare_resolve(p, &ignored) || !prepare_source(p, &ignored)
        || !prepare_identity(p, &ignored) || !prepare_proofs(p, &ignored)
        || !builder_build(p, &ignored)) {
        return false;
    }
    p->what.forms = given->has_forms ? &given->forms : NULL;
    p->driver = given->driver;
    p->heap_bytes = given->heap_bytes;
    prepare_plan(p);
    return digest_equal(p->kept_identity, given->order.identity)
           && p->job->steps == given->order.steps && p->plan.total_bytes == given->total_bytes;
}

/* Says whether the worker waits for another job. */
static bool reply(const child_scope *scope, engine_report report, bool may_wait) {
    worker_reply said = {report, resident_memory_of(0).peak_bytes};
    said.report.is_clean = report.is_clean && may_wait && resident_forget_peak();
    fflush(stdout);
    child_reply(scope, &said, sizeof said);
    return said.report.is_clean;
}

static void close_both(child_descriptors lock) {
    close(lock.numbers[0]);
    close(lock.numbers[1]);
}

static bool run_jobs(const first_job *first, engine_device *on, const child_scope *scope,
                     error *err) {
    workload *w = first->job->workload;
    bool is_point = w->file->entries[first->job->entry].sweep != NULL;
    engine_report report;
    bool ok = run_job(first->job, *first->order, first->lock, on, scope, &report, err);
    close_both(first->lock);
    /* This copy of the supervisor starts no builder, and repeats nothing that has been said. */
    w->supervisor->has_children = false;
    w->supervisor->log = NULL;
    later_job given;
    child_descriptors lock;
    while (ok && reply(scope, report, is_point)
           && child_receive(scope, &given, sizeof given, &lock)) {
        prepared *p = prepare_open(w, given.entry);
        report = (engine_report){.outcome = OUTCOME_STALE};
        if (admit_again(p, &given, &first->job->device)) {
            scope->link->busy_since_ns = clock_now_ns();
            ok = run_job(p, given.order, lock, on, scope, &report, err);
        }
        prepare_close(p);
        close_both(lock);
    }
    return ok;
}

static bool work(const void *order, const child_scope *scope, error *err) {
    const first_job *first = order;
    scope->link->busy_since_ns = clock_now_ns(); /* a driver may hang before it is given work */
    if (!device_list_holds(first->job->assumed_devices)) {
        return true;
    }
    engine_device on;
    bool ok =
        engine_device_open(&on, &first->job->device, true, err) && run_jobs(first, &on, scope, err);
    engine_device_close(&on, scope->link);
    return ok;
}

/* In the supervisor -------------------------------------------------------------------------- */

worker *worker_start(const prepared *p, const engine_order *order, const folder_lock *lock,
                     error *err) {
    supervisor *s = p->supervisor;
    arena a = {0};
    worker *w = ARENA_NEW(&a, worker);
    *w = (worker){.arena = a,
                  .loop = &s->loop,
                  .sweep = p->workload->file->entries[p->entry].sweep,
                  .device = p->device,
                  .context_bytes = p->plan.context_bytes,
                  .need = {time(NULL), time(NULL)}};
    child_request request = {.role = CHILD_WORKER,
                             .work = work,
                             .order = &(first_job){p, order, descriptors_of(lock)},
                             .log = s->log,
                             .subject = p->subject,
                             .kept = descriptors_of(lock),
                             .spare_stdout = s->options->keep_stdout};
    if (!events_start_child(w->loop, &w->process, &request, err)) {
        worker_end(&w);
    }
    return w;
}

bool worker_suits(const worker *w, const prepared *p) {
    return w->process.state == CHILD_RUNNING
           && w->sweep == p->workload->file->entries[p->entry].sweep
           && w->device.index == p->device.index && strcmp(w->device.name, p->device.name) == 0;
}

bool worker_hand(worker *w, const prepared *p, const engine_order *order, const folder_lock *lock) {
    later_job given = {.entry = p->entry,
                       .order = *order,
                       .limits = p->limits,
                       .driver = p->driver,
                       .heap_bytes = p->heap_bytes,
                       .total_bytes = p->plan.total_bytes,
                       .has_forms = p->what.forms != NULL};
    if (given.has_forms) {
        given.forms = *p->what.forms;
    }
    for (uint32_t i = 0; i < given.limits.count; i++) {
        given.limits.limits[i].origin = NULL;
    }
    w->need.made_by_s = time(NULL);
    w->is_reused = true;
    w->last_job_ns = worker_report(w)->loop_ns;
    w->process.request.subject = p->subject;
    w->process.reply.length = 0;
    memset(w->process.link, 0, sizeof *w->process.link);
    return child_send(&w->process, &given, sizeof given, descriptors_of(lock));
}

static const worker_reply *reply_of(const worker *w) {
    const text *reply = &w->process.reply;
    return reply->length == sizeof(worker_reply) ? (const void *)reply->bytes : NULL;
}

static bool waits(const worker *w) {
    return reply_of(w) != NULL && reply_of(w)->report.is_clean;
}

bool worker_is_through(const worker *w) {
    return w->process.state != CHILD_RUNNING || waits(w);
}

const engine_report *worker_report(const worker *w) {
    bool is_sound = w->process.state == CHILD_SUCCEEDED || waits(w);
    return is_sound && reply_of(w) != NULL ? &reply_of(w)->report : NULL;
}

uint64_t worker_peak_bytes(const worker *w) {
    return waits(w) ? reply_of(w)->peak_bytes : w->process.peak_bytes;
}

void worker_end(worker **w) {
    if (*w != NULL) {
        events_end_child((*w)->loop, &(*w)->process);
        arena a = (*w)->arena;
        arena_free(&a);
        *w = NULL;
    }
}
