/* The stored state from which a job starts, and the step that it stands at. */
#include "load/resolver.h"

#include "base/units.h"

/* The link was checked on loading, and the parent has been resolved. */
static bool follow_link(resolver *r, const fields *f, job_start *start) {
    if (!link_target(r->jobs, r->entry, f->at[KEY_START_JOB], &start->entry, r->err)) {
        return false;
    }
    const known_outputs *parent = &r->jobs->outputs[start->entry];
    start->job = r->jobs->entries[start->entry].name;
    if (f->at[KEY_START_STEP] == NULL) {
        start->step = parent->last_step;
        start->is_known = start->is_fixed = parent->ends_there;
    }
    return start->step <= parent->last_step || !parent->ends_there
           || fail_at(r->err, f->at[KEY_START_STEP]->place, "job \"%s\" ends at step %s",
                      start->job, format_count(parent->last_step).text);
}

static bool read_start(resolver *r, const node *n, job_start *start) {
    fields f;
    if (!fields_read(n, GROUP_START, &f, r->err)) {
        return false;
    }
    *start = (job_start){.is_given = true,
                         .entry = NO_INDEX,
                         .is_known = f.at[KEY_START_STEP] != NULL,
                         .is_fixed = true,
                         .place = n->place};
    if (!read_count(r, f.at[KEY_START_STEP], 0, &start->step)
        || !read_job_path(r, f.at[KEY_START_RESULTS], &start->results)
        || (start->results == NULL && !follow_link(r, &f, start))) {
        return false;
    }
    if (!start->is_known && r->prober->find_step != NULL) {
        start->is_known = r->prober->find_step(r->prober->results, r->entry, start, &start->step);
    }
    return true;
}

bool resolve_start(resolver *r) {
    const node *written = r->written.at[KEY_START];
    return written == NULL || read_start(r, written, &r->job->start)
           || fail_within(r->err, "start");
}
