/* What the tuner has learnt of a job, and how much more time it may spend on it.
 *
 * 1. A form is kept only if its bytes equal those of plain launches in two trials: from the real
 *    first state, and from a disturbed one at the job's last steps.
 * 2. A job that is expected to take less than TUNING_LEAST_JOB_NS is not tuned. A longer one tries
 *    its most promising form. Points of a sweep that share a tuning count as one job; if they
 *    are many, half that time is enough.
 * 3. Further trials take their time from 5% of the job's, and from half of what the best form so
 *    far saves. A longer run of the same job goes on where a shorter one stopped.
 * 4. A run with a time limit gives trials a tenth of what is left of it, and no more. */
#pragma once

#include "base/text.h"
#include "base/units.h"
#include "engine/engine.h"

#define TUNING_LEAST_JOB_NS (2 * SECOND_NS)
/* One work-group leaves most of a device idle, which only the launches that it saves pay for. */
#define TUNING_GROUP_MOST_LAUNCHES 30

/* In rising order of interest; a form has the highest that any of its shapes met. */
typedef enum {
    TRIAL_NONE,
    TRIAL_POINTLESS, /* a step takes far longer than the launches that the form would save */
    TRIAL_UNBUILT,
    TRIAL_LOST, /* it crashed, hung or failed on the device */
    TRIAL_DIFFERS,
    TRIAL_EQUAL,
    TRIAL_DEPENDENT, /* it differs only with several steps in a launch: a promise is false */
} trial_verdict;

typedef enum {
    HALT_NONE,
    HALT_COMPLETE,
    HALT_UNCHECKABLE, /* plain launches crashed or hung on the disturbed state */
    HALT_SLOW_START,  /* loading and the first steps took too long */
    /* These may be different with other data or another budget, so they are not worth keeping. */
    HALT_ENDS_EARLY,
    HALT_FAILS,
    HALT_NO_INPUT,
    HALT_NO_ROOM,
    HALT_UNFIT, /* the job is not admitted with the chosen forms */
} tuning_halt;

/* Trials go without a slow `setup`, unless the loop then fails. */
typedef enum { SETUP_QUICK, SETUP_SKIPPED, SETUP_NEEDED } trial_setup;

typedef enum { DOING_PLAIN, DOING_SETUP, DOING_DISTURBED, DOING_CANDIDATE } tuner_activity;

/* Holds no pointer. Starts as zeros but for `forced`. */
typedef struct {
    form_kind forced; /* take the first sound shape of this form, at any cost; or FORM_PLAIN */
    tuning_halt halt;
    trial_setup setup;
    uint32_t next_candidate;
    uint32_t trial_count;
    trial_verdict verdicts[FORM_COUNT];
    uint32_t verdicts_met;     /* a bit for each that any shape has met */
    form_choice fused, staged; /* the best of each sort */
    uint64_t plain_step_ps;    /* 0 until it is measured */
    uint64_t shared_steps;     /* of all the points that share it in this run; 0 for a job alone */
    uint64_t spent_ns;
    uint64_t next_cost_ns;
    uint64_t overrun_window_ns; /* the last window that ended in the midst of a trial */
    uint64_t build_bytes;       /* for the service: what tuning took */
    uint64_t wanted_bytes;      /* with HALT_NO_ROOM: what it would take, if that is known */
    /* So that a tuner that dies leaves word of what it was doing. */
    tuner_activity activity;
    form_kind trying;
    uint64_t busy_since_ns;
} tuning;

/* The job's steps, or fewer if a `stop` may end it. */
uint64_t tuning_expected_steps(const job *j);

/* A rough guess of the job's time by arithmetic alone, on the high side. */
uint64_t tuning_guess_ns(const engine_job *what);

/* The same for all the points that share `t`. */
uint64_t tuning_shared_guess_ns(const tuning *t, const engine_job *what);

/* Equal for jobs of one source that can share a tuning. */
digest tuning_key(const engine_job *what, form_kind forced);

/* Whether the job would gain from running the tuner now. */
bool tuning_is_due(const tuning *t, const engine_job *what);

/* Whether rules 2 and 3 allow another trial, once plain launches have been timed. */
bool tuning_may_try(const tuning *t, const job *j);

/* The time that rule 4 gives to trials; 0 if none would end within it. */
uint64_t tuning_window_ns(const tuning *t, uint64_t run_left_ns);

/* Runs trials while they are due and should end before the clock reads `until_ns`, and notes each
 * outcome in `t` at once. It opens the device and holds all that `layout` plans, so it belongs in a
 * builder. A trial that hangs ends the process with SIGKILL. */
MUST_USE bool engine_tune(const engine_job *what, const plan *layout, uint64_t until_ns, tuning *t,
                          error *err);

/* Builds the program of the first trial, if one is due, for the driver's cache alone. Nothing comes
 * of a failure, but a compiler that hangs ends the process with SIGKILL. */
void engine_tune_ahead(const engine_job *what, form_kind forced, device *d, arena *a);

/* Keeps the higher of this and the form's verdict so far. */
void tuning_note_verdict(tuning *t, form_kind kind, trial_verdict verdict);

/* After a tuner has hung, crashed or failed: what it was trying is given up. */
void tuning_note_loss(tuning *t, bool hung);

/* After a tuner was ended from outside: what it was trying is left for the next. */
void tuning_note_interruption(tuning *t);

/* What the job should run with; NULL for plain launches. */
const form_choice *tuning_choice(const tuning *t, uint64_t steps);

/* The time of a step. */
unit_text tuning_step_words(uint64_t step_ps);

/* Lines for `plan`: what runs, and why each other form does not. */
void tuning_describe(const tuning *t, const engine_job *what, text *out);
