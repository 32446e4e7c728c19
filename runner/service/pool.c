#include "service/pool.h"

#include "admit/admission.h"
#include "admit/peers.h"
#include "base/checked.h"
#include "base/clock.h"
#include "host/resident.h"
#include "service/guard.h"

#include <string.h>

static bool is_one_a_device(const pool *c) {
    return c->supervisor->options->parallel == PARALLEL_AUTO;
}

static uint32_t job_limit(const pool *c) {
    const supervisor *s = c->supervisor;
    return (uint32_t)clamp_u64(is_one_a_device(c) ? s->device_count : s->options->parallel, 1,
                               LIMIT_PARALLEL);
}

static uint32_t places_taken(const pool *c) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < c->count; i++) {
        count += c->jobs[i]->leader == NULL;
    }
    return count;
}

bool pool_has_free_place(const pool *c) {
    return places_taken(c) < job_limit(c);
}

/* Idle workers ------------------------------------------------------------------------------- */
/* They last only while the next jobs are prepared, and give way to whatever needs their memory. */

static void end_idle(pool *c) {
    while (c->idle_count > 0) {
        worker_end(&c->idle[--c->idle_count]);
    }
}

static footprint taken_by_idle(const pool *c) {
    footprint all = {0};
    for (uint32_t i = 0; i < c->idle_count; i++) {
        const worker *w = c->idle[i];
        all.host_bytes += resident_memory_of(w->process.pid).now_bytes;
        all.device_bytes += w->context_bytes;
        all.shared_bytes += w->device.shares_host_memory ? w->context_bytes : 0;
    }
    return all;
}

/* If none suits, the turn has passed to other jobs. */
static worker *take_idle(pool *c, const prepared *p) {
    for (uint32_t i = 0; i < c->idle_count; i++) {
        worker *w = c->idle[i];
        if (worker_suits(w, p)) {
            c->idle[i] = c->idle[--c->idle_count];
            return w;
        }
    }
    end_idle(c);
    return NULL;
}

void pool_end_offers(pool *c) {
    for (uint32_t i = 0; i < c->count; i++) {
        if (c->jobs[i]->is_over) { /* meanwhile, so its place is about to be offered */
            return;
        }
    }
    end_idle(c);
}

/* Sharing ------------------------------------------------------------------------------------ */

static footprint taken_by(const running_job *s) {
    return footprint_add(s->is_over || s->leader != NULL ? (footprint){0} : s->reserved,
                         guard_excess(s));
}

static uint64_t excess_bytes(const running_job *s) {
    footprint excess = guard_excess(s);
    return excess.host_bytes + excess.device_bytes;
}

/* Whether `more` fits beside the running jobs. A file's budget is for its own jobs; the command
 * line's and the machine's are for those of all files. */
static bool fits_beside(const pool *c, const prepared *p, footprint more, uint64_t *spare_bytes) {
    supervisor *s = c->supervisor;
    footprint of_file = footprint_add(more, (footprint){.host_bytes = prepare_supervisor_bytes(p)});
    footprint of_all = of_file;
    uint64_t on_device_bytes = more.device_bytes;
    bool has_strangers = false;
    for (uint32_t i = 0; i < c->count; i++) {
        const prepared *other = c->jobs[i]->job;
        footprint taken = taken_by(c->jobs[i]);
        bool is_stranger = other->workload != p->workload;
        has_strangers |= is_stranger;
        of_all = footprint_add(of_all, taken);
        of_file = is_stranger ? of_file : footprint_add(of_file, taken);
        on_device_bytes +=
            devices_are_one_card(&other->device, &p->device) ? taken.device_bytes : 0;
    }
    /* A GPU that shares the host's memory still has only its own pool of it. */
    bool fits = share_fits(&p->shared_limits, of_file, spare_bytes)
                && (p->device.kind == DEVICE_KIND_CPU || on_device_bytes <= p->device.memory_bytes);
    if (p->driver.gpu_bytes > 0) { /* the growth that it is given may take place on the GPU */
        *spare_bytes = min_u64(*spare_bytes, capped_sub(p->device.memory_bytes, on_device_bytes));
    }
    if (fits && has_strangers) {
        arena scratch = {0};
        machine_limits common =
            supervisor_limits(s, &s->options->overrides.budget, NULL, NULL, 0, &scratch);
        uint64_t common_spare_bytes = 0;
        fits = share_fits(&common, of_all, &common_spare_bytes);
        *spare_bytes = min_u64(*spare_bytes, common_spare_bytes);
        arena_free(&scratch);
    }
    return fits;
}

/* Each worker is held to its own budget by its guard. This holds them all to the shared one. */
static void guard_shared_budget(pool *c) {
    running_job *greediest = NULL;
    for (uint32_t i = 0; i < c->count; i++) {
        if (excess_bytes(c->jobs[i]) > (greediest ? excess_bytes(greediest) : 0)) {
            greediest = c->jobs[i];
        }
    }
    if (greediest != NULL) {
        end_idle(c);
    }
    uint64_t spare_bytes = 0;
    if (c->count > 1 && greediest != NULL
        && !fits_beside(c, greediest->job, (footprint){0}, &spare_bytes)) {
        guard_kill_for_excess(greediest);
    }
}

/* Starting ----------------------------------------------------------------------------------- */

static uint32_t jobs_on(const pool *c, uint32_t index) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < c->count; i++) {
        count += c->jobs[i]->leader == NULL
                 && devices_are_one_card(&c->jobs[i]->job->device, &c->supervisor->devices[index]);
    }
    return count;
}

/* Takes out the least busy of the best match and those like it; of equals, the best. */
static uint32_t take_idlest(const pool *c, device_matches *matches, const char *wish) {
    const device_facts *all = c->supervisor->devices;
    uint32_t at = 0;
    for (uint32_t i = 1; i < matches->count; i++) {
        if (devices_share_jobs(&all[matches->indices[0]], &all[matches->indices[i]], wish)
            && jobs_on(c, matches->indices[i]) < jobs_on(c, matches->indices[at])) {
            at = i;
        }
    }
    uint32_t index = matches->indices[at];
    memmove(&matches->indices[at], &matches->indices[at + 1],
            (--matches->count - at) * sizeof index);
    return index;
}

/* A device that refuses the job is passed over for a busier one. */
static bool place_on_device(const pool *c, prepared *p, bool *must_wait, error *err) {
    supervisor *s = c->supervisor;
    device_matches matches;
    if (!admission_devices(p, &matches, err)) {
        return false;
    }
    do {
        const device_facts *facts = &s->devices[take_idlest(c, &matches, admission_device_wish(p))];
        *must_wait = is_one_a_device(c) && jobs_on(c, facts->index) > 0;
        if (*must_wait) {
            return true;
        }
        if (admission_decide(p, facts, ADMIT_TO_START, err)) {
            devices_announce(s, facts, admission_device_wish(p));
            return true;
        }
    } while (err->kind == ERROR_REFUSED && matches.count > 0);
    return false;
}

/* By the job as an earlier reading of its file had it. */
static bool is_folder_in_use(const pool *c, const workload *w, uint32_t entry) {
    arena scratch = {0};
    const char *folder = path_join(&scratch, w->results, w->file->entries[entry].name);
    bool is_in_use = false;
    for (uint32_t i = 0; i < c->count; i++) {
        is_in_use |= strcmp(c->jobs[i]->job->folder, folder) == 0;
    }
    arena_free(&scratch);
    return is_in_use;
}

static void find_worker(pool *c, running_job *s) {
    s->worker = take_idle(c, s->job);
    uint64_t spare_bytes = 0;
    if (c->idle_count > 0
        && !fits_beside(c, s->job, footprint_add(s->reserved, taken_by_idle(c)), &spare_bytes)) {
        end_idle(c);
    }
    if (s->worker != NULL && !worker_hand(s->worker, s->job, &s->order, &s->lock)) {
        worker_end(&s->worker);
    }
}

static void add_job(pool *c, running_job *s) {
    c->jobs[c->count++] = s;
    c->supervisor->kept_bytes += s->job->own_bytes;
    queue_note_start(s->queue, s->job->entry);
}

static uint64_t growth_within(const prepared *p, uint64_t share_bytes) {
    uint64_t bytes = min_u64(p->plan.spare_ram_bytes, share_bytes);
    return p->driver.gpu_bytes > 0 ? min_u64(bytes, p->plan.spare_device_bytes) : bytes;
}

/* On success the pool has the job; otherwise `answer` says why not. */
static bool start(pool *c, queue *q, prepared *p, offer_answer *answer) {
    error err;
    bool must_wait = false;
    if (!place_on_device(c, p, &must_wait, &err) || !events_may_go_on(&c->supervisor->loop, &err)) {
        bool may_find_room = c->count > 0 && p->plan.verdict == VERDICT_NOT_NOW;
        if (may_find_room) {
            *answer = OFFER_NO_ROOM;
        } else {
            queue_settle_failure(q, p, &err);
        }
        return false;
    }
    footprint own = footprint_of(&p->plan, prepare_supervisor_bytes(p));
    uint64_t spare_bytes = UINT64_MAX;
    if (must_wait || (!fits_beside(c, p, own, &spare_bytes) && c->count > 0)) {
        *answer = must_wait ? OFFER_PUT_OFF : OFFER_NO_ROOM;
        return false;
    }
    uint32_t other_places = (uint32_t)capped_sub(job_limit(c), places_taken(c) + 1);
    uint64_t growth_bytes = growth_within(p, share_growth_bytes(spare_bytes, own, other_places));
    running_job *s = NULL;
    if (!running_job_open(q, p, growth_bytes, NULL, &s, &err)) {
        queue_settle_failure(q, p, &err);
    } else if (s == NULL) {
        queue_settle_done(q, p);
    } else {
        find_worker(c, s);
        add_job(c, s);
    }
    return s != NULL;
}

offer_answer pool_offer(pool *c, queue *q, uint32_t entry) {
    if (is_folder_in_use(c, q->workload, entry)) {
        return OFFER_PUT_OFF;
    }
    offer_answer answer = OFFER_TAKEN;
    prepared *p = queue_take_up(q, entry);
    if (p != NULL && !start(c, q, p, &answer)) {
        prepare_close(p);
    }
    events_wait(&c->supervisor->loop, 0);
    return answer;
}

/* Lining up ---------------------------------------------------------------------------------- */

static bool may_lead(const pool *c, const running_job *s) {
    return !s->is_over && s->follower == NULL && s->worker != NULL && s->worker->is_reused
           && s->worker->last_job_ns < SHORT_POINT_NS
           && clock_now_ns() - s->began_ns < SHORT_POINT_NS && !c->supervisor->loop.stopping;
}

/* It takes over what is reserved for the leader. Whatever stands in its way is met again, and
 * reported, when its turn comes. */
static running_job *open_behind(const pool *c, running_job *leader, prepared *p) {
    error ignored;
    if (p->stored.stage != STORED_NOTHING
        || !admission_decide(p, &leader->job->device, ADMIT_TO_START, &ignored)
        || !may_lead(c, leader)) {
        return NULL;
    }
    footprint own = footprint_of(&p->plan, prepare_supervisor_bytes(p)), room = leader->reserved;
    running_job *s = NULL;
    bool is_open =
        own.host_bytes <= room.host_bytes && own.device_bytes <= room.device_bytes
        && own.disk_bytes <= room.disk_bytes
        && running_job_open(leader->queue, p, growth_within(p, room.host_bytes - own.host_bytes),
                            leader, &s, &ignored);
    return is_open ? s : NULL;
}

static void find_follower(pool *c, running_job *leader) {
    queue *q = leader->queue;
    uint32_t entry = queue_next(q, 0);
    if (entry == NO_INDEX || !peers_are(q->workload, leader->job->entry, entry)
        || is_folder_in_use(c, q->workload, entry)) {
        return;
    }
    prepared *p = queue_take_up(q, entry);
    running_job *s = p != NULL ? open_behind(c, leader, p) : NULL;
    if (s != NULL) {
        add_job(c, s);
    } else if (p != NULL) {
        prepare_close(p);
    }
}

void pool_line_up(pool *c) {
    for (uint32_t i = 0; i < c->count && c->count < COUNT_OF(c->jobs); i++) {
        if (may_lead(c, c->jobs[i])) {
            find_follower(c, c->jobs[i]);
        }
    }
}

/* Running ------------------------------------------------------------------------------------ */

uint64_t pool_tend(void *context, uint64_t now_ns) {
    pool *c = context;
    supervisor *s = c->supervisor;
    job_status running[LIMIT_PARALLEL + 1];
    uint32_t count = 0;
    uint64_t due_ns = NEVER_NS;
    s->reserved_bytes = s->workers_bytes = 0;
    for (uint32_t i = 0; i < c->count; i++) {
        running_job *one = c->jobs[i];
        due_ns = min_u64(due_ns, running_job_tend(one, now_ns));
        s->reserved_bytes += footprint_ram_bytes(taken_by(one));
        s->workers_bytes += one->worker_bytes;
        if (!one->is_over && one->leader == NULL) {
            running[count++] = one->status;
        } else if (one->worker != NULL) {
            c->idle[c->idle_count++] = one->worker;
            one->worker = NULL;
        }
    }
    guard_shared_budget(c);
    if (s->building.name != NULL) {
        end_idle(c); /* a builder's cap leaves room only for running jobs */
        running[count++] = s->building;
    }
    s->workers_bytes += taken_by_idle(c).host_bytes;
    return min_u64(due_ns, progress_tend(c->progress, running, count, now_ns));
}

void pool_leave_cache(pool *c) {
    cache_need needs[COUNT_OF(c->jobs)];
    uint32_t count = 0;
    for (uint32_t i = 0; i < c->count; i++) {
        const running_job *s = c->jobs[i];
        if (s->leader != NULL) {
            continue;
        }
        if (s->worker == NULL || s->worker->process.link->phase == PHASE_STARTING) {
            return;
        }
        needs[count++] = s->worker->need;
    }
    supervisor_leave_cache(c->supervisor, needs, count);
}

bool pool_retire(pool *c) {
    bool any = false;
    for (uint32_t i = 0; i < c->count;) {
        running_job *s = c->jobs[i];
        if (!s->is_over) {
            i++;
            continue;
        }
        memmove(&c->jobs[i], &c->jobs[i + 1], (--c->count - i) * sizeof(running_job *));
        if (s->goes_back) {
            queue_put_back(s->queue, s->job->entry);
        } else {
            queue_note_end(s->queue, s->job->entry, &s->status, s->outcome);
        }
        c->supervisor->kept_bytes -= s->job->own_bytes;
        prepare_close(s->job);
        any = true;
    }
    return any;
}
