#include "admit/admission.h"

#include "admit/builder.h"
#include "admit/peers.h"
#include "admit/tune.h"
#include "base/units.h"

static bool blame_results(prepared *p, error *err) {
    p->blames_results = true;
    if (p->supervisor->options->watch) {
        error_append(err, "\n  The job is left alone: a watcher never deletes results.");
    }
    return fail_within(err, "%s", p->subject);
}

static bool check_folder(prepared *p, error *err) {
    if (!prepare_identity(p, err)) {
        return false;
    }
    if (!p->identified || workload_starts_afresh(p->workload, p->entry)
        || !file_exists(p->folder)) {
        return true;
    }
    folder_request request = prepare_folder_request(p);
    branch b = prepare_branch(p);
    if (folder_check(&request, err)) {
        return !p->job->start.is_given || p->stored.stage == STORED_NOTHING
               || parent_check_bytes(&b, &p->starting_state, err) || blame_results(p, err);
    }
    if (p->job->start.is_given) {
        parent_advise(&b, &p->starting_state, err);
    }
    return blame_results(p, err);
}

static bool check_failure_mark(prepared *p, error *err) {
    job_status recorded = status_recorded(p->workload->results, p->job->name, &p->arena);
    if (recorded.state != STATE_FAILED || p->supervisor->options->retry
        || !digest_equal(recorded.holds_for, p->holds_for)) {
        return true;
    }
    return fail(err, ERROR_JOB,
                "%s has failed before, and is not run until it changes or --retry is given:\n  %s\n"
                "  A change to what decides its results also needs --restart.",
                p->subject, recorded.reason != NULL ? recorded.reason : "the cause is not known");
}

static bool review_folder(prepared *p, bool *finished, error *err) {
    if (workload_starts_afresh(p->workload, p->entry) || !file_exists(p->folder)) {
        return true;
    }
    if (!prepare_stored(p, FOLDER_AT(p->folder), err)) {
        return blame_results(p, err);
    }
    p->record->has_state = false;
    if (p->stored.stage != STORED_NOTHING) {
        if (!check_folder(p, err)) {
            return false;
        }
        p->record->has_state = p->identified;
        if (p->identified
            && !folder_is_finished(p->folder, &p->stored, p->job->steps, finished, err)) {
            if (p->job->start.is_given) {
                error_append(err, "\n  Both figures count the %s steps before its `start`.",
                             format_count(p->job->start.step).text);
            }
            return blame_results(p, err);
        }
    }
    return *finished || check_failure_mark(p, err);
}

bool admission_review(prepared *p, bool *finished, error *err) {
    *finished = false;
    return prepare_resolve(p, err) && prepare_source(p, err) && review_folder(p, finished, err);
}

bool admission_refuses_results(prepared *p, error *err) {
    bool finished = false;
    /* An identity reads every input, so it is taken only where results may be held against it. */
    bool has_use = file_exists(p->record->is_needed ? p->workload->results : p->folder);
    return has_use && !(review_folder(p, &finished, err) && check_folder(p, err))
           && (p->blames_results || err->kind == ERROR_JOB);
}

bool admission_decide(prepared *p, const device_facts *facts, admission_purpose purpose,
                      error *err) {
    const driver_share *allowance = p->supervisor->options->allowance;
    bool identifies = purpose == ADMIT_TO_CHECK || purpose == ADMIT_TO_START;
    bool tunes = purpose == ADMIT_TO_PLAN || purpose == ADMIT_TO_START;
    prepare_estimate(p, facts);
    if (!plan_admit(&p->plan, p->name, err) || !prepare_inputs(p, err)
        || (identifies && !check_folder(p, err))) {
        return false;
    }
    if (allowance != NULL) {
        p->driver = *allowance;
        prepare_plan(p);
    } else if (!builder_build(p, err) || (tunes && !tune_job(p, err))) {
        return false;
    }
    p->record->remeasure = false;
    if (!tunes && allowance == NULL) {
        peers_count(p);
    }
    if (purpose == ADMIT_TO_PLAN) {
        tune_add_remarks(p);
    }
    return plan_admit(&p->plan, p->name, err)
           && (purpose != ADMIT_TO_START || prepare_proofs(p, err));
}

const char *admission_device_wish(const prepared *p) {
    return p->job->device != NULL ? p->job->device : p->supervisor->config.device;
}

bool admission_devices(prepared *p, device_matches *out, error *err) {
    supervisor *s = p->supervisor;
    const char *wish = admission_device_wish(p);
    if (!device_list_list(s, err) || !devices_match(s->devices, s->device_count, wish, out, err)) {
        return false;
    }
    p->assumed_devices = device_list_assumption(s);
    devices_announce(s, &s->devices[out->indices[0]], wish);
    return true;
}
