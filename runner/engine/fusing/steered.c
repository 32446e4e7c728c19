#include "engine/fusing/steered.h"

#include "base/checked.h"
#include "base/units.h"
#include "engine/fusing/gathering.h"
#include "engine/stage_runner.h"
#include "fusion/steering/course.h"
#include "job/window.h"

#include <string.h>

/* One launch may last as long as a batch. A round of many, after which the whole device idles, may
 * last as long as this many. */
#define AHEAD_BATCHES 4

struct steered {
    engine *engine;
    wrapped *kernel;
    const course *course;
    gatherer gatherer;
    int64_t *words;         /* and the journal behind them */
    uint32_t journal_words; /* for each var that is gathered */
    uint32_t returned_words;
    device_memory **before; /* by buffer */
    uint64_t wanted_fuel;
};

static bool is_journalled(const steered *s, uint32_t output) {
    return s->gatherer.is_gathered[output] && s->engine->job->outputs[output].var != NO_INDEX;
}

steered *steered_open(engine *e, wrapped *kernel) {
    form_survey survey = form_survey_of(forms_subject(e->what), &e->arena);
    steered *s = ARENA_NEW(&e->arena, steered);
    *s = (steered){.engine = e,
                   .kernel = kernel,
                   .course = course_survey(&survey, kernel->form.kind).course,
                   .gatherer = gatherer_open(e),
                   .words = arena_alloc(&e->arena, COURSE_BYTES, 1),
                   .before = ARENA_ARRAY(&e->arena, device_memory *, e->job->buffer_count),
                   .wanted_fuel = UINT64_MAX};
    uint32_t journals = 0;
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        s->gatherer.is_gathered[i] = s->course->outputs[i].way == FRAMES_GATHERED;
        journals += is_journalled(s, i);
    }
    s->journal_words = journals > 0 ? COURSE_JOURNAL_WORDS / journals : 0;
    s->returned_words = s->course->word_count + journals * s->journal_words;
    course_write_constants(s->course, s->words);
    return s;
}

uint64_t steered_reach(const steered *s, uint64_t until) {
    const engine *e = s->engine;
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        if (s->course->outputs[i].way == FRAMES_BY_HOST) {
            until = min_u64(until, e->frames[i].next);
        }
        if (s->course->outputs[i].sample_word == 0) {
            until = min_u64(until, e->samples[i].next);
        }
    }
    return until;
}

/* The words ---------------------------------------------------------------------------------- */

static uint64_t journal_reach(const steered *s, uint64_t end) {
    const engine *e = s->engine;
    for (uint32_t i = 0; i < e->job->output_count; i++) {
        if (is_journalled(s, i)) {
            uint64_t span = capped_mul(s->journal_words, e->job->outputs[i].spec.every);
            end = min_u64(end, capped_add(e->frames[i].next, span) - 1);
        }
    }
    return end;
}

static void give_frames(steered *s) {
    const engine *e = s->engine;
    for (uint32_t i = 0, journal = s->course->word_count; i < e->job->output_count; i++) {
        course_output charted = s->course->outputs[i];
        const gathering *frames = &s->gatherer.frames[i];
        if (charted.sample_word != 0) {
            s->words[charted.sample_word] = (int64_t)e->samples[i].next;
            s->words[charted.sample_word + 1] = (int64_t)e->samples[i].count;
        }
        if (charted.way == FRAMES_BY_HOST) {
            continue;
        }
        bool is_due = charted.way == FRAMES_WATCHED || frames->after_steps != INT64_MAX;
        s->words[charted.next_word] = is_due ? (int64_t)e->frames[i].next : -1;
        s->words[charted.at_word] = is_journalled(s, i) ? journal : (int64_t)frames->offset_bytes;
        journal += is_journalled(s, i) ? s->journal_words : 0;
    }
}

static void give_words(steered *s, uint64_t end, uint64_t fuel) {
    const engine *e = s->engine;
    int64_t *words = s->words;
    words[WORD_HALT] = HALT_NOT_YET;
    words[WORD_FUEL] = (int64_t)fuel;
    words[WORD_STEP] = (int64_t)e->step;
    words[WORD_UNTIL] = (int64_t)end;
    words[WORD_ENDED] = e->ended;
    for (uint32_t i = 0; i < e->job->var_count; i++) {
        words[WORD_VARS + i] = e->vars[i].integer;
    }
    for (uint32_t i = 0; i < e->job->buffer_count; i++) {
        if (s->course->holder_words[i] != 0) {
            words[s->course->holder_words[i]] = i;
        }
    }
    give_frames(s);
}

static bool is_between_steps(const steered *s) {
    return s->words[WORD_PLACE] == PLACE_STEP_START;
}

/* The host looks at a watched output's `when` again, if the round has ended with that step. */
static void take_frames(steered *s, uint64_t step) {
    engine *e = s->engine;
    for (uint32_t i = 0, journal = s->course->word_count; i < e->job->output_count; i++) {
        course_output charted = s->course->outputs[i];
        if (charted.sample_word != 0) {
            e->samples[i] = (sample_clock){window_next_sample(&e->job->outputs[i], step + 1),
                                           (uint64_t)s->words[charted.sample_word + 1]};
        }
        if (charted.way == FRAMES_WATCHED) {
            e->frames[i].next = output_next_frame(&e->job->outputs[i], step + !is_between_steps(s));
        } else if (is_journalled(s, i)) {
            uint64_t count = (uint64_t)s->words[charted.at_word] - journal;
            if (count > 0) {
                memcpy(s->gatherer.frames[i].host, s->words + journal, count * sizeof *s->words);
            }
            journal += s->journal_words;
        }
    }
    gatherer_take(e, &s->gatherer, step);
}

static void take_words(steered *s) {
    engine *e = s->engine;
    const int64_t *words = s->words;
    e->ended = words[WORD_ENDED] != 0;
    for (uint32_t i = 0; i < e->job->var_count; i++) {
        e->vars[i].integer = words[WORD_VARS + i];
    }
    memcpy(s->before, e->memory, e->job->buffer_count * sizeof(device_memory *));
    for (uint32_t i = 0; i < e->job->buffer_count; i++) {
        if (s->course->holder_words[i] != 0) {
            e->memory[i] = s->before[words[s->course->holder_words[i]]];
        }
    }
    take_frames(s, (uint64_t)words[WORD_STEP]);
    steps_stand_at(e, (uint64_t)words[WORD_STEP]);
    e->link->step = e->step;
    atomic_store_explicit(&e->link->enqueued_step, e->step + !is_between_steps(s),
                          memory_order_relaxed);
}

/* A kernel's stray write can reach the words, and the host uses them as indices. */
static bool are_words_sound(const steered *s, uint64_t end) {
    const job *j = s->engine->job;
    const int64_t *words = s->words;
    uint64_t halt = (uint64_t)words[WORD_HALT], step = (uint64_t)words[WORD_STEP];
    bool is_sound = halt != HALT_NOT_YET && halt < HALT_FOR_STAGE + j->stage_count
                    && step >= s->engine->step + is_between_steps(s) && step <= end;
    for (uint32_t i = 0; i < j->buffer_count; i++) {
        uint32_t word = s->course->holder_words[i];
        is_sound &= word == 0 || (uint64_t)words[word] < j->buffer_count;
    }
    for (uint32_t i = 0, journal = s->course->word_count; i < j->output_count; i++) {
        if (is_journalled(s, i)) {
            is_sound &=
                (uint64_t)words[s->course->outputs[i].at_word] - journal <= s->journal_words;
            journal += s->journal_words;
        }
    }
    return is_sound;
}

/* A round ------------------------------------------------------------------------------------ */

/* Enough launches to burn the fuel and reach the next end of a turn. Once the device has halted,
 * the rest return at once. */
static bool launch(steered *s, uint64_t end, uint64_t fuel, error *err) {
    engine *e = s->engine;
    wrapped *steering = s->kernel, *partner = steering->partner;
    wrapped_order order = {.memory = e->memory,
                           .scope = &e->scope,
                           .steps = 1,
                           .block = s->gatherer.block,
                           .words = e->words,
                           .windows = e->windows,
                           .workspace = e->workspace};
    uint64_t tasks = steering->program.large_tasks;
    uint64_t passes = s->course->has_repeat ? fuel : end - e->step;
    uint64_t pairs = min_u64(fuel / COURSE_LARGE_FUEL + tasks, passes * tasks);
    bool ok = wrapped_launch(steering, e->device, &order, err);
    for (uint64_t i = 0; ok && i < pairs; i++) {
        ok = (i == 0 ? wrapped_launch(partner, e->device, &order, err)
                     : device_launch(e->device, partner->kernel, &partner->program.range, err))
             && device_launch(e->device, steering->kernel, &steering->program.range, err);
    }
    return ok;
}

static bool exchange(steered *s, uint64_t end, uint64_t fuel, error *err) {
    engine *e = s->engine;
    give_words(s, end, fuel);
    atomic_store_explicit(&e->link->enqueued_step, end, memory_order_relaxed);
    return device_write_later(e->device, e->words, s->course->word_count * sizeof *s->words,
                              s->words, err)
           && launch(s, end, fuel, err)
           && device_read_later(e->device, e->words, 0, s->returned_words * sizeof *s->words,
                                s->words, err)
           && batch_drain(&e->batch, err)
           && (are_words_sound(s, end)
               || fail(err, ERROR_DEVICE,
                       "the device lost its place in the loop; look for a write out of bounds "
                       "with `clrunner check`"));
}

/* After a round that halted early, the next queues no more launches than are likely to be used. */
static bool run_round(steered *s, uint64_t until, error *err) {
    engine *e = s->engine;
    uint64_t work = pace_round_work(&e->pace, s->kernel->partner != NULL ? AHEAD_BATCHES : 1);
    uint64_t fuel =
        min_u64(min_u64(work * COURSE_COMMAND_FUEL, s->wanted_fuel), s->kernel->program.most_steps);
    uint64_t end = journal_reach(s, min_u64(until, e->step + fuel));
    uint64_t first_step = e->step, commands = device_command_count(e->device);
    if (!gatherer_find_rooms(e, &s->gatherer, &end, err)
        || !profile_enter(e, PROFILE_FUSED, 0, 0, err) || !exchange(s, end, fuel, err)) {
        return false;
    }
    take_words(s);
    uint64_t burnt = fuel - (uint64_t)s->words[WORD_FUEL];
    if (s->kernel->partner != NULL) {
        s->wanted_fuel = burnt >= fuel ? 2 * fuel : burnt + burnt / 4 + 1;
    }
    e->idle_work +=
        capped_sub(burnt / COURSE_COMMAND_FUEL, device_command_count(e->device) - commands);
    profile_add_fused_steps(e, e->step - first_step);
    return profile_leave(e, err);
}

static bool run_on_host(steered *s, const job_stage *stage, error *err) {
    engine *e = s->engine;
    for (const job_stage *outer = stage->parent; outer != NULL; outer = outer->parent) {
        e->counters[outer->repeat.depth] = s->words[s->course->stages[outer->id].turn_word];
    }
    e->careful = false;
    if (!stages_run_list(e, (stage_list){stage, 1}, err)) {
        return fail_within(err, "at step %s", format_count(e->step).text);
    }
    s->words[WORD_PLACE] = course_place_after(e->job, e->breaking ? stage->parent : stage);
    e->breaking = false;
    return true;
}

bool steered_advance(steered *s, uint64_t until, error *err) {
    engine *e = s->engine;
    s->words[WORD_PLACE] = PLACE_STEP_START;
    while (run_round(s, until, err)) {
        int64_t halt = s->words[WORD_HALT];
        if (is_between_steps(s)) {
            return true;
        }
        if (!(halt == HALT_PAUSED ? steps_keep_pace(e, err)
                                  : run_on_host(s, e->job->stages[halt - HALT_FOR_STAGE], err))) {
            return false;
        }
        until = steps_are_interrupted(e) ? e->step + 1 : until;
    }
    return false;
}
