/* --profile. Launches carry no event, so a part of the job is timed by waiting for the device
 * before and after it. A quick part is timed only now and then, which keeps the run's speed. */
#include "engine/state.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define ALWAYS_TIMED_NS (2 * MILLISECOND_NS)
#define SAMPLE_GAP_NS (20 * MILLISECOND_NS)
#define MOST_ROWS 40

typedef struct {
    uint64_t runs, timed_runs;
    uint64_t first_runs, first_ns; /* kept apart, since the driver loads the kernel then */
    uint64_t timed_ns;
    uint64_t next_sample_ns;
} tally;

struct profile {
    tally *tallies; /* the stages, the outputs, then fused launches */
    uint32_t count;
    tally *timing;
    uint64_t timing_runs, since_ns, disk_wait_ns;
};

void profile_open(engine *e) {
    if (e->order->profile) {
        e->profile = ARENA_NEW(&e->arena, profile);
        e->profile->count = e->job->stage_count + e->job->output_count + 1;
        e->profile->tallies = ARENA_ARRAY(&e->arena, tally, e->profile->count);
    }
}

bool profile_enter(engine *e, profile_part part, uint32_t index, uint64_t runs, error *err) {
    profile *p = e->profile;
    if (p == NULL) {
        return true;
    }
    tally *t = &p->tallies[part == PROFILE_STAGE    ? index
                           : part == PROFILE_OUTPUT ? e->job->stage_count + index
                                                    : p->count - 1];
    t->runs += runs;
    p->timing = clock_now_ns() >= t->next_sample_ns ? t : NULL;
    if (p->timing != NULL && !batch_drain(&e->batch, err)) {
        return false;
    }
    p->timing_runs = runs;
    p->since_ns = clock_now_ns();
    p->disk_wait_ns = e->ring->disk_wait_ns;
    return true;
}

void profile_add_fused_steps(engine *e, uint64_t runs) {
    profile *p = e->profile;
    if (p != NULL) {
        p->tallies[p->count - 1].runs += runs;
        p->timing_runs += runs;
    }
}

bool profile_leave(engine *e, error *err) {
    profile *p = e->profile;
    if (p == NULL || p->timing == NULL) {
        return true;
    }
    if (!batch_drain(&e->batch, err)) {
        return false;
    }
    tally *t = p->timing;
    uint64_t now_ns = clock_now_ns();
    uint64_t took_ns = now_ns - p->since_ns - (e->ring->disk_wait_ns - p->disk_wait_ns);
    if (t->first_runs == 0) {
        t->first_runs = p->timing_runs;
        t->first_ns += took_ns;
        return true;
    }
    t->timed_runs += p->timing_runs;
    t->timed_ns += took_ns;
    t->next_sample_ns = took_ns >= ALWAYS_TIMED_NS ? 0 : now_ns + SAMPLE_GAP_NS;
    return true;
}

/* What the runs that were not timed would have taken, at the pace of those that were. */
static double untimed_ns(const tally *t) {
    uint64_t untimed = t->runs - t->first_runs - t->timed_runs;
    return t->timed_runs > 0 ? (double)t->timed_ns / (double)t->timed_runs * (double)untimed : 0;
}

/* A wait adds the device's latency to each sample, so estimates shrink to the time there was. */
static double estimate_scale(const profile *p, uint64_t busy_ns) {
    double estimated_ns = 0;
    for (uint32_t i = 0; i < p->count; i++) {
        busy_ns = capped_sub(busy_ns, p->tallies[i].first_ns + p->tallies[i].timed_ns);
        estimated_ns += untimed_ns(&p->tallies[i]);
    }
    return estimated_ns > (double)busy_ns ? (double)busy_ns / estimated_ns : 1;
}

static const char *part_name(const engine *e, uint32_t index, arena *a) {
    const job *j = e->job;
    if (index < j->stage_count) {
        return j->stages[index]->label;
    }
    index -= j->stage_count;
    return index < j->output_count ? arena_printf(a, "output \"%s\"", j->outputs[index].spec.name)
                                   : "fused steps";
}

static void add_row(text *out, const char *name, uint64_t runs, double spent_ns, uint64_t all_ns) {
    text_printf(out, "\n  %9.3f s %5.1f%% %15s  %s", spent_ns / 1e9,
                100 * spent_ns / (double)max_u64(all_ns, 1),
                runs > 0 ? format_count(runs).text : "", name);
}

void profile_report(const engine *e, const engine_report *report) {
    const profile *p = e->profile;
    if (p == NULL) {
        return;
    }
    arena a = {0};
    text rows = {.arena = &a};
    uint64_t all_ns = report->loop_ns;
    double scale = estimate_scale(p, capped_sub(all_ns, e->checkpoint_ns)), minor_ns = 0;
    for (uint32_t i = 0; i < p->count; i++) {
        const tally *t = &p->tallies[i];
        double spent_ns = (double)(t->first_ns + t->timed_ns) + scale * untimed_ns(t);
        if (p->count > MOST_ROWS && spent_ns * MOST_ROWS < (double)all_ns) {
            minor_ns += spent_ns;
        } else if (t->runs > 0) {
            add_row(&rows, part_name(e, i, &a), t->runs, spent_ns, all_ns);
        }
    }
    if (minor_ns > 0) {
        add_row(&rows, "other stages and outputs", 0, minor_ns, all_ns);
    }
    add_row(&rows, "waiting for the disk", 0, (double)report->disk_wait_ns, all_ns);
    add_row(&rows, "checkpoints", e->link->checkpoints, (double)e->checkpoint_ns, all_ns);
    log_info(e->what->log, "profile of %s and %s launch%s\n  %11s %6s %15s%s",
             format_duration(all_ns).text, format_count(report->launches).text,
             report->launches == 1 ? "" : "es", "time", "share", "runs", text_string(&rows));
    arena_free(&a);
}
