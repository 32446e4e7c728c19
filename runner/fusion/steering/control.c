#include "fusion/steering/control.h"

#include "base/checked.h"
#include "fusion/candidates.h"
#include "fusion/padding.h"
#include "fusion/steering/steering_writer.h"
#include "fusion/straight.h"
#include "job/columns.h"
#include "library/builtin_order.h"
#include "library/builtin_text.h"

#define GROUPS_PER_CORE 4
/* As many as a GPU's unit holds at once. Most tasks are smaller than the largest, and each group
 * beyond those would cost time there. */
#define GROUPS_PER_UNIT 8
#define MOST_ITEMS_PER_LANE 1024

static const char numbers_text[] = {
#include "numbers.cl.inc"
};

/* A place ------------------------------------------------------------------------------------ */

static void open_place(steering_writer *w, uint32_t place) {
    w->place = place;
    text_printf(&w->control, "case %u:\n", place);
}

/* Goes on at that place, if the condition holds. */
static void write_branch(steering_writer *w, const char *condition, uint32_t place) {
    text_printf(&w->control, "if (%s) { clr_place = %u; break; }\n", condition, place);
}

static void close_place(steering_writer *w, uint32_t next) {
    text_printf(&w->control, "clr_place = %u; break;\n", next);
}

static void write_burning(steering_writer *w) {
    text_printf(&w->control, "if (--clr_w[%d] <= 0) clr_w[%d] = %d;\n", WORD_FUEL, WORD_HALT,
                HALT_PAUSED);
}

/* Stages ------------------------------------------------------------------------------------- */

static void write_swap(steering_writer *w, index_list swap) {
    const uint32_t *words = w->course->holder_words;
    text_printf(&w->control, "clr_at = clr_w[%u];\n", words[swap.items[0]]);
    for (uint32_t i = 0; i + 1 < swap.count; i++) {
        text_printf(&w->control, "clr_w[%u] = clr_w[%u];\n", words[swap.items[i]],
                    words[swap.items[i + 1]]);
    }
    text_printf(&w->control, "clr_w[%u] = clr_at;\n", words[swap.items[swap.count - 1]]);
}

/* Each expression's own word keeps what its var was, in case a later one goes bad. */
static void write_set(steering_writer *w, const job_assignment *items, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        write_expression(w, items[i].value);
        write_conversion(w, w->job->vars[items[i].var].value.is_real ? SCALAR_DOUBLE : SCALAR_LONG);
        text_printf(&w->control, "clr_w[%1$u] = clr_w[%2$u]; clr_w[%2$u] = clr_value.clr_bits;\n",
                    course_word_of(w->course, items[i].value), WORD_VARS + items[i].var);
    }
    for (uint32_t i = count; i-- > 0;) {
        text_printf(&w->control, "if (clr_bad) clr_w[%u] = clr_w[%u];\n", WORD_VARS + items[i].var,
                    course_word_of(w->course, items[i].value));
    }
}

/* Its second place is the end of a turn. */
static void write_repeat(steering_writer *w, const job_stage *stage) {
    uint32_t turn = w->course->stages[stage->id].turn_word;
    stage_list body = stage->repeat.body;
    uint32_t first = body.count > 0 ? course_place_of(body.stages) : w->place + 1;
    write_expression(w, stage->repeat.times);
    write_conversion(w, SCALAR_ULONG);
    text_printf(&w->control, "clr_w[%u] = 0; clr_w[%u] = clr_value.clr_bits;\n", turn, turn + 1);
    write_branch(w, "clr_holds(clr_value)", first);
    close_place(w, course_place_after(w->job, stage));
    open_place(w, w->place + 1);
    write_burning(w);
    write_branch(w, arena_printf(w->control.arena, "++clr_w[%u] < clr_w[%u]", turn, turn + 1),
                 first);
}

static void write_condition(steering_writer *w, const job_stage *stage) {
    write_expression(w, stage->condition);
    if (stage->kind == STAGE_BREAK) {
        write_branch(w, "clr_holds(clr_value)", course_place_after(w->job, stage->parent));
    } else if (stage->kind == STAGE_STOP) {
        text_printf(&w->control, "clr_w[%d] |= !clr_bad && clr_holds(clr_value);\n", WORD_ENDED);
    } else {
        text_add(&w->control, "clr_bad |= !clr_holds(clr_value);\n");
    }
}

static void write_kind(steering_writer *w, const job_stage *stage) {
    uint32_t n = 0;
    switch (stage->kind) {
    case STAGE_KERNEL:
        while (w->g->stages[n]->stage != stage) {
            n++;
        }
        write_kernel_task(w, n);
        break;
    case STAGE_REDUCE: {
        const char *from = buffer_now(w, stage->reduce.from);
        const char *other =
            stage->reduce.other != NO_INDEX ? buffer_now(w, stage->reduce.other) : from;
        write_extract_tasks(w, &stage->reduce.how, from, other, buffer_now(w, stage->reduce.to));
        break;
    }
    case STAGE_SWAP: write_swap(w, stage->swap); break;
    case STAGE_COPY: write_copy_task(w, stage); break;
    case STAGE_FILL: write_fill_task(w, stage); break;
    case STAGE_SET: write_set(w, stage->set.items, stage->set.count); break;
    case STAGE_REPEAT: write_repeat(w, stage); break;
    default: write_condition(w, stage); break;
    }
}

static void write_stages(steering_writer *w, stage_list list) {
    for (const job_stage *stage = list.stages; stage < list.stages + list.count; stage++) {
        const course_stage *charted = &w->course->stages[stage->id];
        uint32_t after = course_place_after(w->job, stage);
        open_place(w, course_place_of(stage));
        w->g->rows += 2;
        if (stage->every > 1) {
            write_branch(w,
                         arena_printf(w->control.arena, "(clr_w[%d] + 1UL) %% %" PRIu64 "UL",
                                      WORD_STEP, stage->every),
                         after);
        }
        if (stage->when && !charted->host_decides) {
            write_expression(w, stage->when);
            write_branch(w, "clr_bad || !clr_holds(clr_value)", after);
        }
        if (charted->host_reason) {
            text_add(&w->control, "clr_bad = 1;\n");
        } else {
            write_kind(w, stage);
        }
        close_place(w, after);
        if (stage->kind == STAGE_REPEAT && !charted->host_reason) {
            write_stages(w, stage->repeat.body);
        }
    }
}

/* Frames and steps --------------------------------------------------------------------------- */

/* The place of the first output from `index` on that the device attends to. */
static uint32_t output_place(const steering_writer *w, uint32_t index) {
    while (index < w->job->output_count && w->course->outputs[index].way == FRAMES_BY_HOST
           && w->course->outputs[index].sample_word == 0) {
        index++;
    }
    return index < w->job->output_count ? (w->job->stage_count + 1 + index) * PLACE_SPAN
                                        : PLACE_STEP_END;
}

/* The place at which an output's frames are seen to. Its last, if a sample's tasks come first. */
static uint32_t frames_place(const steering_writer *w, uint32_t index) {
    course_output charted = w->course->outputs[index];
    return charted.way == FRAMES_BY_HOST
               ? output_place(w, index + 1)
               : output_place(w, index) + (charted.sample_word != 0 ? PLACE_SPAN - 1 : 0);
}

static void write_sample(steering_writer *w, uint32_t index) {
    uint32_t word = w->course->outputs[index].sample_word;
    open_place(w, output_place(w, index));
    w->g->rows += 2;
    write_branch(w, arena_printf(w->control.arena, "clr_w[%d] != clr_w[%u]", WORD_STEP, word),
                 frames_place(w, index));
    text_printf(&w->control, "clr_w[%u] += %" PRIu64 "L; clr_w[%u]++;\n", word,
                w->job->outputs[index].over.every, word + 1);
    write_sample_tasks(w, index, word + 1);
    close_place(w, frames_place(w, index));
}

static void write_row(steering_writer *w, const job_columns *columns, uint32_t at_word) {
    for (const row_slot *slot = columns->slots; slot < columns->slots + columns->slot_count;
         slot++) {
        text_printf(&w->control, "*(global ulong *)(clr_%u + clr_w[%u]) = ",
                    generate_input(w->g, INPUT_BLOCK, 0), at_word);
        if (slot->kind == SLOT_ELEMENT) {
            text_printf(&w->control, "((global %s *)%s)[%" PRIu64 "]",
                        scalar_name(builtin_bits_of(slot->type)), buffer_now(w, slot->index),
                        slot->scalar_index);
        } else {
            text_printf(&w->control, "clr_w[%u]",
                        slot->kind == SLOT_VAR ? WORD_VARS + slot->index : WORD_ZERO);
        }
        text_printf(&w->control, "; clr_w[%u] += %zu;\n", at_word, SLOT_BYTES);
    }
}

static void write_output(steering_writer *w, uint32_t index) {
    arena *a = w->control.arena;
    const job_output *output = &w->job->outputs[index];
    course_output charted = w->course->outputs[index];
    uint64_t bytes = output->spec.frame_bytes;
    open_place(w, frames_place(w, index));
    w->g->rows += 2;
    write_branch(w, arena_printf(a, "clr_w[%d] != clr_w[%u]", WORD_STEP, charted.next_word),
                 output_place(w, index + 1));
    text_printf(&w->control, "clr_w[%u] += %" PRIu64 "UL;\n", charted.next_word,
                max_u64(output->spec.every, 1));
    if (charted.way == FRAMES_WATCHED) {
        write_expression(w, output->when);
        text_printf(&w->control,
                    "if (clr_bad || clr_holds(clr_value)) clr_w[%d] = 0;\nclr_bad = 0;\n",
                    WORD_UNTIL);
    } else if (output->columns != NULL) {
        write_row(w, output->columns, charted.at_word);
    } else if (output->var != NO_INDEX) {
        text_printf(&w->control, "clr_words[clr_w[%u]++] = clr_w[%u];\n", charted.at_word,
                    WORD_VARS + output->var);
    } else {
        const char *from = buffer_now(w, output->buffer);
        text_printf(&w->control, "clr_w[%u] += %" PRIu64 "L;\n", charted.at_word, bytes);
        write_extract_tasks(w, &output->how, from, from,
                            arena_printf(a, "(clr_%u + (clr_w[%u] - %" PRIu64 "L))",
                                         generate_input(w->g, INPUT_BLOCK, 0), charted.at_word,
                                         bytes));
    }
    close_place(w, output_place(w, index + 1));
}

static void write_step(steering_writer *w) {
    stage_list loop = w->job->sections[SECTION_LOOP];
    open_place(w, PLACE_STEP_START);
    close_place(w, course_place_of(loop.stages));
    write_stages(w, loop);
    open_place(w, PLACE_STAGES_END);
    text_printf(&w->control, "clr_w[%d]++;\n", WORD_STEP);
    close_place(w, output_place(w, 0));
    for (uint32_t i = 0; i < w->job->output_count; i++) {
        if (w->course->outputs[i].sample_word != 0) {
            write_sample(w, i);
        }
        if (w->course->outputs[i].way != FRAMES_BY_HOST) {
            write_output(w, i);
        }
    }
    open_place(w, PLACE_STEP_END);
    write_burning(w);
    text_printf(&w->control, "if (clr_w[%d] >= clr_w[%d] || clr_w[%d]) clr_w[%d] = %d;\n",
                WORD_STEP, WORD_UNTIL, WORD_ENDED, WORD_HALT, HALT_PAUSED);
    close_place(w, PLACE_STEP_START);
}

/* The kernels -------------------------------------------------------------------------------- */
/* Every barrier lies outside the branches, since drivers handle others badly. */

static const char *barrier_of(const steering_writer *w) {
    return w->lanes > 1 ? "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n"
                        : "clr_fence(CLK_GLOBAL_MEM_FENCE);\n";
}

/* A warm-up has no memory, and skips the words in place of returning. */
static void write_head(steering_writer *w, const char *name) {
    generator *g = w->g;
    text_printf(&g->out, "kernel void %s(clr_declared) {\n", name);
    if (w->lanes > 1) {
        uint32_t longs = w->course->total_bytes / (uint32_t)sizeof(int64_t);
        text_printf(&g->out, "local %s clr_totals[%d];\n",
                    element_name((element_type){SCALAR_LONG, .lanes = longs}).text,
                    BUILTIN_MAX_LANES);
    }
    text_printf(&g->out, "global long *clr_words = clr_%u;\n#define clr_has_words (clr_%u != 0)\n",
                generate_input(g, INPUT_WORDS, 0), generate_input(g, INPUT_STEP_COUNT, 0));
}

static void write_switch(steering_writer *w, const text *cases) {
    text_printf(&w->g->out, "switch (clr_has_words ? (int)clr_w[%d] : 0) {\n%sdefault: break;\n}\n",
                WORD_TASK, text_string(cases));
}

static void write_for_each_word(steering_writer *w, const char *statement) {
    text_printf(&w->g->out, "for (int clr_i = get_local_id(0); clr_i < %u; clr_i += %u) %s;\n",
                w->course->word_count, w->lanes, statement);
    w->g->rows += divide_up(w->course->word_count, w->lanes);
}

static void write_steering_kernel(steering_writer *w) {
    text *out = &w->g->out;
    write_head(w, GENERATED_KERNEL);
    text_printf(out, "local long clr_w[%u];\n", w->course->word_count);
    write_for_each_word(w, arena_printf(out->arena,
                                        "clr_w[clr_i] = clr_has_words ? clr_words[clr_i] : %d",
                                        HALT_PAUSED));
    text_printf(out, "%sfor (;;) {\nif (get_local_id(0) == 0) {\n", barrier_of(w));
    write_switch(w, &w->small.fold);
    text_printf(out,
                "%1$sint clr_place = clr_w[%2$d], clr_task = 0;\n"
                "while (clr_task == 0 && clr_w[%3$d] == %4$d) {\n"
                "int clr_bad = 0, clr_from = clr_place;\nlong clr_at;\nclr_number clr_value;\n"
                "switch (clr_place) {\n%5$s}\n"
                "if (clr_bad) clr_w[%3$d] = %6$d + clr_from / %7$d - 1;\n}\n"
                "clr_w[%2$d] = clr_place; clr_w[%8$d] = clr_task;\n}\n"
                "%9$sif (clr_w[%8$d] <= 0) break;\n",
                "clr_fence(CLK_GLOBAL_MEM_FENCE);\n", WORD_PLACE, WORD_HALT, HALT_NOT_YET,
                text_string(&w->control), HALT_FOR_STAGE, PLACE_SPAN, WORD_TASK, barrier_of(w));
    write_switch(w, &w->small.work);
    text_printf(out, "%s}\n", barrier_of(w));
    write_for_each_word(w, "if (clr_has_words) clr_words[clr_i] = clr_w[clr_i]");
    text_add(out, "}\n");
}

static void write_large_kernel(steering_writer *w) {
    text *out = &w->g->out;
    write_head(w, GENERATED_PARTNER);
    text_add(out, "global const long *restrict clr_w = clr_words;\n");
    write_switch(w, &w->large.work);
    if (w->large.fold.length > 0) {
        text_printf(out, "%sif (get_local_id(0) == 0)\n", barrier_of(w));
        write_switch(w, &w->large.fold);
    }
    text_add(out, "}\n");
}

static launch_range range_of(const steering_writer *w, uint64_t groups) {
    return (launch_range){.rank = 1,
                          .has_local = true,
                          .global = {groups * w->lanes, 1, 1},
                          .local = {w->lanes, 1, 1}};
}

static uint64_t groups_for(const form_survey *s, uint32_t lanes) {
    uint64_t units = max_u64(1, s->device->compute_units);
    if (device_takes_long_loops(s->device)) {
        return GROUPS_PER_CORE * units;
    }
    uint64_t filled = divide_up(form_stage_items(s->largest), lanes);
    uint64_t wanted = max_u64(GROUPS_PER_UNIT * units, filled / MOST_ITEMS_PER_LANE);
    return max_u64(min_u64(filled, wanted), s->course->most_chunks);
}

const char *steered_straight_source(const form_survey *s) {
    straight_code code;
    kernel_list kernels = form_fused_kernels(s);
    return s->course && device_takes_long_loops(s->device)
                   && folding_goes_by_expression(s->source, s->device)
                   && folding_is_harmless_once(s->source, kernels, FOLDING_BY_EXPRESSION)
                   && straighten_padded(s->source, kernels, padding_is_unseen(s->job, s->binding),
                                        s->arena, &code)
               ? code.source
               : NULL;
}

launch_range generate_steered(generator *g, uint64_t large_items) {
    const form_survey *s = g->survey;
    text empty = {.arena = g->out.arena};
    steering_writer w = {g,
                         s->job,
                         s->course,
                         g->shape->local[0],
                         0,
                         large_items,
                         empty,
                         {empty, empty},
                         {empty, empty},
                         0,
                         0};
    w.groups = groups_for(s, w.lanes);
    g->source = g->shape->carried > 0 ? steered_straight_source(s) : NULL;
    write_step(&w);
    text_printf(&g->out, "#define clr_has_double %d\n%s#undef from\n#undef other\n#undef to\n",
                s->device->has_double, numbers_text);
    builtin_define_wide(&g->out, s->device->has_double);
    if (s->course->has_statistics) {
        builtin_define_statistics(&g->out);
    }
    write_steering_kernel(&w);
    if (g->large_tasks > 0) {
        write_large_kernel(&w);
        g->partner_range = range_of(&w, w.groups);
    }
    return range_of(&w, 1);
}
