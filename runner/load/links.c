/* Which entry reads which one's output, or starts from its state. A link always points up the file,
 * so written order is an order in which the jobs can run. */
#include "load/entries.h"

#include "base/units.h"

#include <stdio.h>
#include <string.h>

/* The job that a name, or a point's name, belongs to; or NO_INDEX. */
static uint32_t find_job(const job_file *jobs, const char *name) {
    char own[LIMIT_NAME_BYTES + 2];
    snprintf(own, sizeof own, "%.*s", (int)strcspn(name, "/"), name);
    return name_table_find(&jobs->job_names, own);
}

static bool refuse_job(const name_table *names, const node *name, error *err) {
    suggestion s = {.word = name->text};
    name_table_offer(names, &s);
    error_set_at(err, name->place, "no job is named \"%.400s\"", name->text);
    return fail_suggesting(&s, "", err);
}

static bool matching_point(const job_file *jobs, const job_entry *reader, const job_sweep *s,
                           const node *name, uint32_t *out, error *err) {
    arena a = {0};
    const char *wanted = sweep_ordered_name(s, reader, &a);
    *out = job_file_find(jobs, wanted);
    if (*out == NO_INDEX) {
        *out = name_table_find(&jobs->reordered_points, wanted);
    }
    arena_free(&a);
    return *out != NO_INDEX
           || fail_at(err, name->place,
                      "\"%s\" is a sweep, and none of its points has the swept values of \"%s\"; "
                      "name one point, such as \"%s\"",
                      s->name, reader->name, jobs->entries[s->first_entry].name);
}

bool link_target(const job_file *jobs, uint32_t reader, const node *name, uint32_t *out,
                 error *err) {
    *out = job_file_find(jobs, name->text);
    if (*out != NO_INDEX) {
        return true;
    }
    uint32_t index = name_table_find(&jobs->job_names, name->text);
    if (index == NO_INDEX) {
        return refuse_job(&jobs->entry_names, name, err);
    }
    return matching_point(jobs, &jobs->entries[reader], jobs->written[index].sweep, name, out, err);
}

/* Whether links lead from one job to the other. */
static bool leads_to(const job_file *jobs, uint32_t from, uint32_t to) {
    arena a = {0};
    bool *reached = ARENA_ARRAY(&a, bool, jobs->job_count);
    uint32_t *queue = ARENA_ARRAY(&a, uint32_t, jobs->job_count);
    uint32_t count = 1;
    queue[0] = from;
    reached[from] = true;
    for (uint32_t i = 0; i < count; i++) {
        const written_job *written = &jobs->written[queue[i]];
        for (uint32_t k = 0; k < written->link_count; k++) {
            uint32_t next = find_job(jobs, written->links[k].job->text);
            if (next != NO_INDEX && !reached[next]) {
                reached[next] = true;
                queue[count++] = next;
            }
        }
    }
    bool leads = reached[to];
    arena_free(&a);
    return leads;
}

static bool refuse_order(const job_file *jobs, uint32_t reader, uint32_t writer,
                         const written_link *link, error *err) {
    const node *name = link->job;
    bool starts = link->output == NULL;
    const char *own = jobs->written[reader].name;
    const char *other = jobs->written[writer].name;
    if (reader == writer) {
        return fail_at(err, name->place, "job \"%s\" %s, which is a cycle", own,
                       starts ? "starts from itself" : "reads its own output");
    }
    if (leads_to(jobs, writer, reader)) {
        return fail_at(err, name->place,
                       "jobs \"%s\" and \"%s\" are in a cycle: each needs the other's output", own,
                       other);
    }
    return fail_at(err, name->place,
                   "job \"%s\" %s from \"%s\", which comes later; jobs run in written order, so "
                   "move \"%s\" up",
                   own, starts ? "starts" : "reads", other, other);
}

static bool check_link(const job_file *jobs, uint32_t reader, const written_link *link,
                       error *err) {
    uint32_t writer = find_job(jobs, link->job->text);
    if (writer == NO_INDEX) {
        return refuse_job(&jobs->job_names, link->job, err);
    }
    if (writer >= reader) {
        return refuse_order(jobs, reader, writer, link, err);
    }
    const node *outputs = node_find(jobs->written[writer].map, "outputs");
    if (link->output == NULL || node_find(outputs, link->output->text) != NULL) {
        return true;
    }
    suggestion s = {.word = link->output->text};
    node_offer_keys(outputs, &s);
    error_set_at(err, link->output->place, "job \"%s\" has no output \"%.200s\"",
                 jobs->written[writer].name, link->output->text);
    return fail_suggesting(&s, "", err);
}

static bool connect_entry(job_file *jobs, const written_job *written, uint32_t entry, error *err) {
    uint32_t *needs = ARENA_ARRAY(&jobs->arena, uint32_t, written->link_count);
    uint32_t count = 0;
    jobs->search_count++;
    for (uint32_t i = 0; i < written->link_count; i++) {
        uint32_t target = 0;
        if (!link_target(jobs, entry, written->links[i].job, &target, err)) {
            return false;
        }
        if (jobs->outputs[target].listed_in != jobs->search_count) {
            jobs->outputs[target].listed_in = jobs->search_count;
            needs[count++] = target;
            jobs->entries[entry].last_need_is_parent = written->links[i].output == NULL;
        }
    }
    jobs->entries[entry].needs = (index_list){needs, count};
    return true;
}

static bool connect_job(job_file *jobs, uint32_t index, error *err) {
    const written_job *written = &jobs->written[index];
    if (jobs->outputs == NULL) {
        jobs->outputs = ARENA_ARRAY(&jobs->arena, known_outputs, jobs->entry_count);
    }
    bool ok = true;
    for (uint32_t i = 0; ok && i < written->link_count; i++) {
        ok = check_link(jobs, index, &written->links[i], err);
    }
    for (uint32_t i = 0; ok && i < written->entry_count; i++) {
        ok = connect_entry(jobs, written, written->first_entry + i, err);
    }
    return ok;
}

bool links_connect(job_file *jobs, error *err) {
    uint64_t total = 0;
    for (uint32_t i = 0; i < jobs->job_count; i++) {
        const written_job *written = &jobs->written[i];
        total += (uint64_t)written->link_count * written->entry_count;
        if (total > LIMIT_JOB_LINKS) {
            return fail_at(err, written->map->place,
                           "jobs and sweep points read other jobs' outputs more often than the "
                           "limit of %s",
                           format_count(LIMIT_JOB_LINKS).text);
        }
        if (written->link_count > 0 && !connect_job(jobs, i, err)) {
            return false;
        }
    }
    return true;
}
