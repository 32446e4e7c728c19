#include "report/metrics.h"

#include "base/file.h"
#include "base/safe_text.h"
#include "base/text.h"

#include <time.h>

/* A figure that is not known has no sample. */
#define UNKNOWN (-1.0)

static double if_known(uint64_t value) {
    return value == 0 || value == UINT64_MAX ? UNKNOWN : (double)value;
}

typedef struct {
    const char *name, *type, *help;
    double value;
} sample;

enum { SAMPLE_COUNT = 12 };

typedef struct {
    sample items[SAMPLE_COUNT];
} samples;

static samples samples_of(const job_status *s) {
    bool has_rate = s->steps_per_second > 0;
    return (samples){{
        {"step", "gauge", "Steps completed.", (double)s->step},
        {"steps", "gauge", "Steps of the whole job.",
         s->steps != UINT64_MAX ? (double)s->steps : UNKNOWN},
        {"steps_per_second", "gauge", "The recent rate.", has_rate ? s->steps_per_second : UNKNOWN},
        {"left_seconds", "gauge", "Time left at the recent rate.",
         has_rate ? (double)s->left_ns / (double)SECOND_NS : UNKNOWN},
        {"memory_bytes", "gauge", "Memory in use.", if_known(s->memory_bytes)},
        {"peak_memory_bytes", "gauge", "The most memory in use.", if_known(s->peak_memory_bytes)},
        {"gpu_memory_bytes", "gauge", "Memory in use on the GPU.", if_known(s->gpu_memory_bytes)},
        {"peak_gpu_memory_bytes", "gauge", "The most memory in use on the GPU.",
         if_known(s->peak_gpu_memory_bytes)},
        {"budget_bytes", "gauge", "The memory budget.", if_known(s->budget_bytes)},
        {"checkpoint_step", "gauge", "The step of the last checkpoint.",
         s->checkpoint_unix_s > 0 ? (double)s->checkpoint_step : UNKNOWN},
        {"checkpoint_timestamp_seconds", "gauge", "When the last checkpoint was written.",
         if_known(s->checkpoint_unix_s)},
        {"replacements_total", "counter", "Workers replaced after a leak, a crash or a stall.",
         (double)s->replacements},
    }};
}

static const char *label_of(const char *key, const char *value, arena *a) {
    text label = {.arena = a};
    text_printf(&label, "%s=\"", key);
    for (const char *at = encoding_safe_copy(value, SAFE_FOR_ONE_LINE, a); *at != '\0'; at++) {
        text_add(&label, *at == '"' || *at == '\\' ? "\\" : "");
        text_add_bytes(&label, at, 1);
    }
    text_add(&label, "\"");
    return text_string(&label);
}

static void describe(const char *prefix, const sample *family, text *out) {
    text_printf(out, "# HELP %s%s %s\n# TYPE %s%s %s\n", prefix, family->name, family->help, prefix,
                family->name, family->type);
}

static void add_totals(const job_status *jobs, uint64_t count, const char *file_label, text *out) {
    uint64_t totals[STATE_COUNT] = {0};
    for (uint64_t i = 0; i < count; i++) {
        totals[jobs[i].state]++;
    }
    describe("clrunner_", &(sample){"jobs", "gauge", "Jobs in each state.", 0}, out);
    for (job_state state = 0; state < STATE_COUNT; state++) {
        text_printf(out, "clrunner_jobs{%s,state=\"%s\"} %" PRIu64 "\n", file_label,
                    job_state_name(state), totals[state]);
    }
    describe("clrunner_",
             &(sample){"updated_timestamp_seconds", "gauge", "When this file was written.", 0},
             out);
    text_printf(out, "clrunner_updated_timestamp_seconds{%s} %jd\n", file_label,
                (intmax_t)time(NULL));
}

bool metrics_write(const char *path, const job_status *jobs, uint64_t count, error *err) {
    arena scratch = {0};
    text out = {.arena = &scratch};
    /* The collector joins all files of its folder, and rejects a series that two of them have. */
    const char *file_label = label_of("file", path_name(path), &scratch);
    add_totals(jobs, count, file_label, &out);
    const char **labels = ARENA_ARRAY(&scratch, const char *, count);
    describe("clrunner_job_", &(sample){"state", "gauge", "1 for the job's state.", 0}, &out);
    for (uint64_t i = 0; i < count; i++) {
        /* Prometheus keeps the label "job" for itself. */
        labels[i] =
            arena_printf(&scratch, "%s,%s", file_label, label_of("name", jobs[i].name, &scratch));
        text_printf(&out, "clrunner_job_state{%s,state=\"%s\"} 1\n", labels[i],
                    job_state_name(jobs[i].state));
    }
    samples families = samples_of(&(job_status){0});
    for (size_t family = 0; family < SAMPLE_COUNT; family++) {
        describe("clrunner_job_", &families.items[family], &out);
        for (uint64_t i = 0; i < count; i++) {
            sample one = samples_of(&jobs[i]).items[family];
            if (one.value >= 0) {
                text_printf(&out, "clrunner_job_%s{%s} %.16g\n", one.name, labels[i], one.value);
            }
        }
    }
    bool written = file_replace(path, text_string(&out), out.length, FILE_QUICK, err);
    arena_free(&scratch);
    return written || fail_within(err, "--metrics");
}
