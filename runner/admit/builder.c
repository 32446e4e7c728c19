#include "admit/builder.h"

#include "admit/hazards.h"
#include "admit/met_variants.h"
#include "base/checked.h"
#include "bind/image_binding.h"
#include "bind/signature_query.h"
#include "job/images.h"
#include "library/arrays/arrays.h"
#include "library/builtin.h"
#include "supervisor/cache_folder.h"
#include "tuner/tuning.h"

#include <signal.h>
#include <string.h>

/* With less room than this beside the running jobs, a build is not worth trying. */
#define LIKELY_BUILD_BYTES (256 * MIB)

#define BUILD_UNIT_BYTES (8 * MIB)
#define DRIVER_UNIT_BYTES (2 * MIB)

/* No figure counts the heap that children inherit, which differs from file to file. */
typedef struct {
    uint64_t driver_bytes;
    uint64_t build_bytes;
    uint64_t gpu_bytes; /* 0 where nothing tells */
    fft_memory fft;
} findings;

digest builder_device_key(const prepared *p) {
    const device_facts *d = &p->device;
    digest key = digest_add_string(digest_add_string((digest){0}, d->name), d->platform);
    key = digest_add_string(key, d->driver);
    uint64_t traits[] = {d->kind,          d->max_group_items,    d->local_memory_bytes,
                         d->compute_units, d->shares_host_memory, d->has_double,
                         d->has_half};
    return digest_add(key, traits, sizeof traits);
}

static digest key_for(const prepared *p, const char *finding) {
    digest parts[] = {builder_device_key(p), p->what.source->build_key, p->driver_cache_key};
    return digest_add_string(digest_of(parts, sizeof parts), finding);
}

/* Passes ------------------------------------------------------------------------------------- */

uint64_t builder_figure(const prepared *p, uint64_t peak_bytes) {
    uint64_t padded_bytes = round_up(peak_bytes + peak_bytes / 32 + 2 * MIB, BUILD_UNIT_BYTES);
    /* A build that stayed under its cap is not refused for its margin. */
    if (peak_bytes <= p->limits.build_bytes) {
        padded_bytes = min_u64(padded_bytes, p->limits.build_bytes);
    }
    return capped_sub(padded_bytes, 2 * p->heap_bytes);
}

/* A refusal that is not the plan's own becomes its verdict. */
static bool fail_job(prepared *p, error *err) {
    if (err->kind == ERROR_REFUSED) {
        p->plan.verdict = VERDICT_REFUSED;
        p->plan.deciding = (plan_limit){0};
        p->plan.advice = arena_string(&p->arena, err->message);
    }
    return fail_within(err, "%s%s", p->subject, err->kind == ERROR_REFUSED ? " refused" : "");
}

static bool refuse_outgrown(prepared *p, error *err) {
    p->plan.build_bytes = round_up(p->limits.build_bytes + 1, BUILD_UNIT_BYTES);
    return plan_refuse_build(&p->plan, p->name, p->limits.limits, p->limits.count, &p->arena, err);
}

static bool await_room(const prepared *p, uint64_t reserved_bytes, error *err) {
    supervisor *s = p->supervisor;
    log_info(s->log, "%s: its build waits for memory that running jobs hold", p->subject);
    s->building.activity = "waiting for memory";
    while (s->reserved_bytes >= reserved_bytes && !s->loop.stopping) {
        events_wait(&s->loop, s->keep_watch != NULL ? s->keep_watch(s->watch_context) : NEVER_NS);
    }
    s->building.activity = "building";
    return events_may_go_on(&s->loop, err);
}

static bool run_when_it_fits(prepared *p, subtask *pass, subtask_result *result, error *err) {
    supervisor *s = p->supervisor;
    uint64_t cap_bytes = max_u64(1, p->limits.build_bytes);
    for (;;) {
        uint64_t beside_bytes = s->reserved_bytes;
        uint64_t room_bytes = capped_sub(p->shared_limits.build_bytes, beside_bytes);
        pass->cap_bytes = beside_bytes > 0 ? min_u64(cap_bytes, room_bytes) : cap_bytes;
        if (pass->cap_bytes >= min_u64(cap_bytes, LIKELY_BUILD_BYTES)) {
            bool succeeded = subtask_run(&s->loop, pass, &p->arena, result, err);
            if (succeeded || !result->outgrew || pass->cap_bytes == cap_bytes) {
                return succeeded;
            }
        }
        *result = (subtask_result){0};
        if (!await_room(p, beside_bytes, err)) {
            return false;
        }
    }
}

bool builder_pass(prepared *p, subtask pass, subtask_result *result, error *err) {
    supervisor *s = p->supervisor;
    *result = (subtask_result){0};
    if (!s->has_children) {
        return fail(err, ERROR_SYSTEM, "%s: %s needs a builder", p->subject, pass.doing);
    }
    /* The points of a sweep need not each find out that the build does not fit. */
    digest doomed = digest_add_u64(key_for(p, pass.doing), p->limits.build_bytes);
    if (cache_find_exact(&s->cache, doomed, &result->outgrew, sizeof result->outgrew)) {
        return refuse_outgrown(p, err);
    }
    s->cache.has_grown = true;
    pass.subject = p->subject;
    pass.device = &p->device;
    pass.held_bytes = &s->building.memory_bytes;
    pass.timeout_ns = pass.timeout_ns != 0 ? pass.timeout_ns : BUILDER_TIMEOUT_NS;
    s->building = (job_status){.name = p->name,
                               .state = STATE_RUNNING,
                               .activity = "building",
                               .device = p->device.name,
                               .step = p->stored.step,
                               .steps = p->job->steps,
                               .budget_bytes = p->limits.build_bytes};
    events_wait(&s->loop, 0); /* idle workers give way */
    bool succeeded = run_when_it_fits(p, &pass, result, err);
    s->building = (job_status){0};
    events_wait(&s->loop, 0);
    if (result->outgrew) {
        if (result->reply_bytes == 0) {
            cache_keep_in_memory(&s->cache, doomed, &result->outgrew, sizeof result->outgrew);
        }
        return refuse_outgrown(p, err);
    }
    return succeeded || fail_job(p, err);
}

/* Signatures --------------------------------------------------------------------------------- */

typedef struct {
    engine_job what;
    bool tunes_ahead;
    form_kind forced;
} learning;

static void tune_ahead(const learning *l, const program_signatures *signatures, device *d,
                       arena *a) {
    engine_job what = l->what;
    program_binding binding;
    error found_again_later;
    what.binding = &binding;
    if (program_bind(what.job, what.source, signatures, what.device, a, &binding,
                     &found_again_later)) {
        engine_tune_ahead(&what, l->forced, d, a);
    }
}

static bool learn_in_child(const void *order, const child_scope *scope, error *err) {
    const learning *l = order;
    const engine_job *what = &l->what;
    device *d = NULL;
    program_signatures signatures;
    if (!device_open(what->device, scope->arena, &d, err)) {
        return false;
    }
    scope->link->compiling = true;
    if (!program_signatures_learn(what->job, what->source, d, scope->log, scope->arena, &signatures,
                                  err)) {
        return false;
    }
    text encoded = {.arena = scope->arena};
    program_signatures_encode(&signatures, &encoded);
    child_reply(scope, encoded.bytes, encoded.length);
    if (l->tunes_ahead) {
        tune_ahead(l, &signatures, d, scope->arena);
    }
    return true;
}

/* Starting PoCL's compiler takes ten times as long as a build, so this pass also builds what the
 * tuner will try first. If it is lost in that, behind its reply, it runs again without. */
static bool run_learning(prepared *p, subtask_result *result, error *err) {
    const supervisor *s = p->supervisor;
    learning l = {.what = p->what};
    subtask pass = {.doing = "building the kernels", .work = learn_in_child, .order = &l};
    l.tunes_ahead = device_is_pocl(&p->device) && p->job->fuse && !s->options->no_tune
                    && s->loop.deadline_ns == NEVER_NS
                    && (!s->options->form || form_from_name(s->options->form, &l.forced));
    const plan estimate = p->plan;
    bool succeeded = builder_pass(p, pass, result, err);
    if (succeeded || !l.tunes_ahead || result->reply_bytes == 0 || s->loop.stopping) {
        return succeeded;
    }
    p->plan = estimate;
    l.tunes_ahead = false;
    return builder_pass(p, pass, result, err);
}

/* An entry is the build's figure, then the encoded signatures. */
static bool recall_signatures(prepared *p, const char *entry, program_signatures *out) {
    if (entry != NULL) {
        memcpy(&p->signatures_build_bytes, entry, sizeof p->signatures_build_bytes);
        *out = program_signatures_decode(entry + sizeof p->signatures_build_bytes, &p->arena);
    }
    return entry != NULL;
}

static bool learn_signatures(prepared *p, program_signatures *out, error *err) {
    cache *c = &p->supervisor->cache;
    digest key = key_for(p, job_has_structs(p->job) ? "signatures and structs" : "signatures");
    uint64_t size_bytes = 0;
    const char *known = cache_find(c, key, &p->arena, &size_bytes);
    bool asks = p->job->source_count + p->job->program_count > 0 || job_has_images(p->job);
    if (!asks || recall_signatures(p, known, out)) {
        return true;
    }
    /* Jobs that share a faulty source share its error, which is then logged once. */
    digest faulty = key_for(p, "compile error");
    if (cache_find_exact(c, faulty, err, sizeof *err)) {
        return false;
    }
    log_info(p->supervisor->log, "%s: building its kernels", p->subject);
    subtask_result result;
    if (!run_learning(p, &result, err)) {
        bool lacks_type = err->kind == ERROR_REFUSED && !result.outgrew;
        if ((err->kind == ERROR_INPUT || lacks_type) && !p->supervisor->options->watch) {
            cache_keep_in_memory(c, faulty, err, sizeof *err);
        }
        return false;
    }
    uint64_t figure = builder_figure(p, result.peak_bytes);
    text entry = {.arena = &p->arena};
    text_add_bytes(&entry, &figure, sizeof figure);
    text_add_bytes(&entry, result.reply, result.reply_bytes);
    cache_keep(c, key, entry.bytes, entry.length);
    return recall_signatures(p, entry.bytes, out);
}

/* Warm-ups ----------------------------------------------------------------------------------- */

typedef struct {
    const engine_job *what;
    uint32_t *skipped;
    uint32_t skipped_count;
    driver_reading driver;
    uint64_t peak_bytes;
} warm_up;

static bool warm_up_in_child(const void *order, const child_scope *scope, error *err) {
    const warm_up *r = order;
    engine_job what = *r->what;
    what.log = scope->log;
    what.link = scope->link;
    driver_reading driver = {0};
    if (!engine_warm_up(&what, (index_list){r->skipped, r->skipped_count}, &driver, err)) {
        return false;
    }
    child_reply(scope, &driver, sizeof driver);
    return true;
}

/* Blank data may make a sound kernel crash, hang or fail on the device. A driver that aborts has
 * given up compiling, as PoCL does without a linker, and a worker would fare no better. */
static bool may_skip(const warm_up *r, const subtask_result *result, const error *err) {
    for (uint32_t i = 0; i < r->skipped_count; i++) {
        if (r->skipped[i] + 1 == result->variant) {
            return false;
        }
    }
    bool lacks_linker = result->signal == SIGABRT && strstr(result->last_words, "linking") != NULL;
    return result->variant != 0 && !lacks_linker && (result->died || err->kind == ERROR_DEVICE);
}

static bool run_warm_up(prepared *p, warm_up *r, error *err) {
    subtask pass = {.doing = "trying the kernels", .work = warm_up_in_child, .order = r};
    for (;;) {
        subtask_result result;
        bool succeeded = builder_pass(p, pass, &result, err);
        r->peak_bytes = max_u64(r->peak_bytes, result.peak_bytes);
        if (succeeded) {
            memcpy(&r->driver, result.reply, min_u64(sizeof r->driver, result.reply_bytes));
            return true;
        }
        if (!may_skip(r, &result, err)) {
            return false;
        }
        log_detail(p->supervisor->log, "%s; that launch on blank data is left out", err->message);
        *ARENA_PUSH(&p->arena, r->skipped, r->skipped_count) = result.variant - 1;
    }
}

static void plan_with(prepared *p, findings found) {
    p->driver = (driver_share){
        .driver_bytes = found.driver_bytes + p->heap_bytes,
        .build_bytes = max_u64(found.build_bytes, p->signatures_build_bytes) + 2 * p->heap_bytes,
        .gpu_bytes = found.gpu_bytes,
        .fft = found.fft,
    };
    prepare_plan(p);
}

/* A fresh measurement may round to one unit more than the one from which a budget was taken. The
 * margin is a unit wide, so that it can give way to that. */
static findings settle_findings(prepared *p, const warm_up *r) {
    uint64_t least_bytes =
        round_up(capped_sub(r->driver.resident_bytes, p->heap_bytes), DRIVER_UNIT_BYTES);
    findings usual = {least_bytes + DRIVER_UNIT_BYTES, builder_figure(p, r->peak_bytes),
                      round_up(r->driver.gpu_bytes, DRIVER_UNIT_BYTES), r->driver.fft};
    findings tight = {least_bytes, usual.build_bytes, usual.gpu_bytes, usual.fft};
    plan_with(p, usual);
    if (p->plan.verdict == VERDICT_ADMITTED) {
        return usual;
    }
    plan_with(p, tight);
    return p->plan.verdict == VERDICT_ADMITTED ? tight : usual;
}

/* Trials have mostly compiled their forms, and the driver then holds what it does without them. */
static bool may_have_compiled(const prepared *p, const warm_up *r) {
    return p->what.forms == NULL || !device_is_pocl(&p->device)
           || r->driver.resident_bytes > p->driver.driver_bytes + DRIVER_UNIT_BYTES;
}

bool builder_measure(prepared *p, error *err) {
    cache *c = &p->supervisor->cache;
    digest variants = engine_variants_key(&p->what);
    digest key = digest_add(key_for(p, "warm-up"), &variants, sizeof variants);
    findings found = {0};
    if (!cache_find_exact(c, key, &found, sizeof found) || p->record->remeasure) {
        warm_up r = {.what = &p->what};
        /* The first pass fills the driver's cache. */
        if (!run_warm_up(p, &r, err) || (may_have_compiled(p, &r) && !run_warm_up(p, &r, err))) {
            return false;
        }
        found = settle_findings(p, &r);
        cache_keep(c, key, &found, sizeof found);
    }
    plan_with(p, found);
    return true;
}

bool builder_build(prepared *p, error *err) {
    if (p->supervisor->has_children) {
        cache_guard_enter(p->supervisor->cache_guard);
    }
    p->driver_cache_key = cache_folder_driver_key(p->supervisor->driver_cache);
    program_signatures *signatures = ARENA_NEW(&p->arena, program_signatures);
    /* A device without images would not compile their kernels. */
    bool images_fit = images_check_limits(p->job, &p->device, err);
    if (images_fit && !learn_signatures(p, signatures, err)) {
        return false;
    }
    uint64_t unscanned_bytes = p->source->arena.held_bytes;
    if (!images_fit
        || !program_bind(p->job, p->what.source, signatures, &p->device, &p->arena, &p->binding,
                         err)
        || !builtins_check(p->job, &p->device, err) || !arrays_check(p->job, &p->device, err)) {
        return fail_job(p, err);
    }
    p->own_bytes += p->source->arena.held_bytes - unscanned_bytes;
    p->heap_bytes = round_down(p->supervisor->kept_bytes + p->own_bytes, MIB);
    p->what.binding = &p->binding;
    hazards_heed(p);
    met_variants_recall(p);
    return builder_measure(p, err);
}
