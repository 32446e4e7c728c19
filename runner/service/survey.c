/* What the supervisor tells without running anything: the devices, the jobs, and their plans. */
#include "admit/admission.h"
#include "service/service.h"

#include <string.h>

bool service_devices(const service_options *options, device_facts facts[LIMIT_DEVICES],
                     uint32_t *count, error *err) {
    supervisor s;
    bool listed = supervisor_open(&s, options, true, err) && device_list_list(&s, err);
    if (listed) {
        *count = s.device_count;
        memcpy(facts, s.devices, s.device_count * sizeof *facts);
    } else if (err->kind == ERROR_STOPPED) {
        err->kind = ERROR_SYSTEM; /* there is nothing to resume */
        error_add_context(err, "the devices were not listed");
    }
    supervisor_close(&s, true);
    return listed;
}

typedef struct {
    const service_visitor *visitor;
    exit_status status; /* of the jobs that were not admitted */
} survey;

static service_job job_of(const prepared *p) {
    return (service_job){.file = p->workload->file,
                         .entry = p->entry,
                         .results = p->workload->results,
                         .folder = p->folder,
                         .job = p->job,
                         .name = p->name};
}

static bool list_one(void *context, prepared *p, error *err) {
    const service_visitor *visitor = ((survey *)context)->visitor;
    if (!prepare_resolve(p, err)) {
        return false;
    }
    service_job one = job_of(p);
    visitor->visit(visitor->context, &one);
    return true;
}

static bool choose_device(prepared *p, device_facts *out, error *err) {
    const supervisor *s = p->supervisor;
    device_matches matches;
    if (s->options->allowance != NULL) {
        *out = devices_imagine(admission_device_wish(p));
    } else if (admission_devices(p, &matches, err)) {
        *out = s->devices[matches.indices[0]];
    } else {
        return false;
    }
    return true;
}

static bool plan_one(void *context, prepared *p, error *err) {
    survey *all = context;
    device_facts facts;
    error refusal;
    if (!p->workload->file->entries[p->entry].selected) { /* for the identity of its readers */
        (void)(prepare_resolve(p, err) && prepare_source(p, err)
               && admission_refuses_results(p, err));
        return true;
    }
    if (!prepare_resolve(p, err) || !prepare_source(p, err) || !choose_device(p, &facts, err)) {
        return false;
    }
    /* What is stored counts towards the disk, and tells which frames a late output has missed. */
    if (file_exists(p->folder) && !prepare_stored(p, FOLDER_AT(p->folder), err)) {
        p->stored = (folder_state){0};
    }
    if (p->stored.stage != STORED_NOTHING && !prepare_identity(p, &refusal)) {
        p->stored = (folder_state){0};
    }
    bool admitted = admission_decide(p, &facts, ADMIT_TO_PLAN, err);
    if (!admitted && p->plan.verdict == VERDICT_ADMITTED) {
        return false;
    }
    service_job one = job_of(p);
    one.device = &p->device;
    one.device_wish = admission_device_wish(p);
    one.plan = &p->plan;
    one.built = p->what.binding != NULL && p->driver.driver_bytes > 0 ? &p->what : NULL;
    if (p->supervisor->options->allowance == NULL && admission_refuses_results(p, &refusal)) {
        one.results_refused = refusal.message;
    }
    one.tuning = &p->tuning;
    one.not_admitted = admitted ? NULL : err;
    all->status = exit_status_combine(all->status, admitted ? EXIT_DONE : error_exit_status(err));
    all->visitor->visit(all->visitor->context, &one);
    return true;
}

/* As in a run, a point's tuning goes by the length of its peers. Faults are left for its plan. */
static bool count_peers(void *context, prepared *p, error *err) {
    (void)context;
    device_facts facts;
    (void)(p->workload->file->entries[p->entry].sweep != NULL && prepare_resolve(p, err)
           && prepare_source(p, err) && choose_device(p, &facts, err)
           && admission_decide(p, &facts, ADMIT_TO_COUNT, err));
    return true;
}

static exit_status survey_file(supervisor *s, const listed_file *listed, prepared_taker *take,
                               survey *all) {
    workload *w = NULL;
    error err;
    if (!workload_open(s, listed, &w, &err)) {
        return supervisor_report(s, &err);
    }
    if (s->has_children && !s->options->no_tune) {
        prepare_each(w, false, count_peers, NULL);
    }
    exit_status status = prepare_each(w, s->has_children, take, all);
    workload_close(w);
    return status;
}

static exit_status survey_files(const service_options *options, bool has_children,
                                prepared_taker *take, const service_visitor *visitor) {
    supervisor s;
    survey all = {.visitor = visitor};
    listing found = {0};
    error err;
    exit_status status = EXIT_DONE;
    if (!supervisor_open(&s, options, has_children, &err)
        || !listing_read(options->path, &s.arena, &found, &err)) {
        status = supervisor_report(&s, &err);
        found.count = 0;
    } else if (found.count == 0) {
        log_warning(s.log,
                    "%s holds no job file, as NAME.yaml or NAME/jobs.yaml; name the job "
                    "file, and its results with --out",
                    options->path);
    }
    for (uint32_t i = 0; i < found.count && !s.loop.stopping; i++) {
        status = exit_status_combine(status, survey_file(&s, &found.files[i], take, &all));
    }
    supervisor_close(&s, true);
    return exit_status_combine(status, all.status);
}

exit_status service_list(const service_options *options, const service_visitor *visitor) {
    return survey_files(options, false, list_one, visitor);
}

exit_status service_plan(const service_options *options, const service_visitor *visitor) {
    return survey_files(options, options->allowance == NULL, plan_one, visitor);
}
