#include "fusion/generator.h"

#include "base/checked.h"
#include "fusion/rewrite.h"
#include "fusion/steering/course.h"
#include "fusion/teams.h"

#include <string.h>

#define MOST_RIM_ROWS 2
#define CACHE_LINE_BYTES 64
/* A turn of a loop around a row of one item takes three. The rest is left for built-in functions.
 */
#define TURNS_PER_ROW 6

/* Inputs ------------------------------------------------------------------------------------- */

static uint32_t input(generator *g, generated_input wanted) {
    for (uint32_t i = 0; i < g->input_count; i++) {
        const generated_input *have = &g->inputs[i];
        if (have->kind == wanted.kind && have->index == wanted.index
            && have->constant == wanted.constant && have->value == wanted.value) {
            return i;
        }
    }
    *ARENA_PUSH(g->out.arena, g->inputs, g->input_count) = wanted;
    return g->input_count - 1;
}

uint32_t generate_input(generator *g, input_kind kind, uint32_t index) {
    return input(g, (generated_input){.kind = kind, .index = index});
}

uint32_t generate_computed_input(generator *g, const bound_argument *argument) {
    return input(g, (generated_input){.kind = INPUT_COMPUTED, .value = argument});
}

static const char *input_type(const generator *g, const generated_input *in) {
    switch (in->kind) {
    case INPUT_BUFFER: return in->constant ? "constant void *" : "global void *";
    case INPUT_WORDS:
    case INPUT_WINDOW:
    case INPUT_WORKSPACE: return "global void *";
    case INPUT_BLOCK: return "global uchar *";
    case INPUT_LOCAL: return "local long16 *"; /* for its alignment */
    case INPUT_STEP_COUNT: return "int ";
    case INPUT_FRAME_AT: return "ulong ";
    case INPUT_PASS:
    case INPUT_ZERO:
    case INPUT_FIRST_STEP:
    case INPUT_FRAME_AFTER: return "long ";
    case INPUT_COMPUTED:
    case INPUT_VALUE: break;
    }
    const declared_argument *declared = in->value->declared;
    return arena_printf(g->out.arena, "%s ",
                        declared->is_struct ? declared->type_name
                                            : element_name(declared->type).text);
}

static void define_list(const generator *g, const char *name, const char *qualifier, text *out) {
    text_printf(out, "#define %s", name);
    for (uint32_t i = 0; i < g->input_count; i++) {
        const generated_input *in = &g->inputs[i];
        text_printf(out, "%s %s%sclr_%u", i ? "," : "", qualifier ? input_type(g, in) : "",
                    qualifier && in->kind == INPUT_BUFFER ? qualifier : "", i);
    }
    text_add(out, "\n");
}

/* The lists of all inputs, which are known only once the functions have been written. */
static void define_inputs(const generator *g, text *out) {
    define_list(g, "clr_passed", NULL, out);
    define_list(g, "clr_declared", "", out);
    define_list(g, "clr_restricted", "restrict ", out);
    text_add(out, "#if defined(__clang__) && defined(POCL_DEVICE_ADDRESS_BITS)\n"
                  "#define clr_assume(c) __builtin_assume(c)\n"
                  "#define clr_fence(flags) __asm__ volatile(\"\" : : : \"memory\")\n"
                  "#define clr_no_offset(unknown) 0\n" /* as PoCL tells plain launches */
                  "#else\n#define clr_no_offset(unknown) (unknown)\n"
                  "#define clr_assume(c)\n#define clr_fence(flags) mem_fence(flags)\n#endif\n");
}

/* One item ----------------------------------------------------------------------------------- */

static uint64_t steps_that_fit(scalar_type type) {
    uint32_t bits = 8 * scalar_bytes(type) - scalar_is_signed(type);
    return UINT64_C(1) << (scalar_is_real(type) || bits > 53 ? 53 : bits);
}

/* What hides a call's Kth value: a zero that tells the compiler nothing, not even of the difference
 * between two values. */
static const char *plus_zero(generator *g, uint32_t k) {
    return arena_printf(g->out.arena, " + (int)(clr_%u >> %u)", generate_input(g, INPUT_ZERO, 0),
                        k % 32);
}

static const char *unknown(generator *g, uint32_t n, uint32_t k) {
    return g->opaque[n] ? plus_zero(g, k) : "";
}

static void write_local_memory(generator *g, const char *type, uint64_t offset_bytes) {
    text_printf(&g->out, "(local %s *)((local uchar *)clr_%u + %" PRIu64 ")", type,
                generate_input(g, INPUT_LOCAL, (uint32_t)team_local_bytes(g->survey)),
                offset_bytes);
}

static void write_argument(generator *g, uint32_t n, const bound_argument *argument, uint32_t k) {
    const declared_argument *declared = argument->declared;
    int64_t value = 0;
    if (declared->kind == DECLARED_POINTER) {
        generated_input in = {INPUT_BUFFER, argument->buffer, declared->space == SPACE_CONSTANT, 0};
        text_printf(&g->out, "(%1$s void *)((%1$s char *)clr_%2$u%3$s)",
                    in.constant ? "constant" : "global", input(g, in), unknown(g, n, k));
    } else if (declared->kind == DECLARED_LOCAL) {
        write_local_memory(g, "void", team_argument_offset(g->survey, g->stages[n], k));
    } else if (!g->opaque[n] && form_bakes(argument, &value)) {
        text_printf(&g->out, "%" PRId64, value);
    } else if (form_fuses(g->shape->kind) && form_passes_step(argument)) {
        g->step_limit = min_u64(g->step_limit, steps_that_fit(declared->type.scalar));
        /* A test of the step as an integer must not make it known as a real. */
        text_printf(&g->out, "clr_%u%s", generate_input(g, INPUT_FIRST_STEP, 0),
                    scalar_is_real(declared->type.scalar) ? plus_zero(g, k) : unknown(g, n, k));
    } else if (g->shape->is_steered && course_computes(argument)) {
        text_printf(&g->out, "clr_%u", generate_computed_input(g, argument));
    } else {
        generated_input in = {.kind = INPUT_VALUE, .value = argument};
        text_printf(&g->out, "clr_%u", input(g, in));
    }
}

static void write_item(generator *g, uint32_t n) {
    const launch_range *r = &g->stages[n]->range;
    bool has_offset = (r->offset[0] | r->offset[1] | r->offset[2]) != 0;
    /* A team has the driver's own ids and sizes, so the compiler knows the same of them as ever. */
    bool is_team = stage_is_team(g->survey, g->stages[n]);
    uint32_t k = 0;
    text_add(&g->out, "(clr_item){");
    for (int axis = 0; axis < 3; axis++) {
        text_printf(&g->out, "clr_%c + %" PRIu64 "%s, ", "xyz"[axis], r -> offset[axis],
                    is_team && !has_offset ? "" : unknown(g, n, k++));
    }
    for (int axis = 0; axis < 3; axis++) {
        if (is_team) {
            text_printf(&g->out, "get_global_size(%d), ", axis);
        } else {
            text_printf(&g->out, "%" PRIu64 "%s, ", r->global[axis], unknown(g, n, k++));
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        text_printf(&g->out, "%s(%" PRIu64 "%s), ", has_offset ? "" : "clr_no_offset",
                    r->offset[axis], unknown(g, n, k++));
    }
    text_printf(&g->out, "%u%s}", r->rank, unknown(g, n, k));
}

static void write_call(generator *g, uint32_t n) {
    const job_stage *stage = g->stages[n]->stage;
    const bound_kernel *kernel = &g->survey->binding->kernels[stage->id];
    text_printf(&g->out,
                "static clr_inline void clr_call_%u(int clr_x, int clr_y, int clr_z, "
                "clr_declared) {\n    %s(",
                n, stage->kernel.name);
    const char *comma = "";
    if (rewrite_takes_room(g->survey->scan, stage->kernel.name)) {
        write_local_memory(g, "uchar", 0);
        comma = ", ";
    }
    if (rewrite_takes_item(g->survey->scan, stage->kernel.name)) {
        text_add(&g->out, comma);
        write_item(g, n);
        comma = ", ";
    }
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        text_add(&g->out, i > 0 ? ", " : comma);
        write_argument(g, n, &kernel->arguments[i], i);
    }
    text_add(&g->out, ");\n}\n");
}

void generate_kernel_end(generator *g) {
    uint32_t zero = generate_input(g, INPUT_ZERO, 0);
    for (uint32_t i = 0; i < g->input_count; i++) {
        if (g->inputs[i].kind == INPUT_BUFFER && !g->inputs[i].constant) {
            text_printf(&g->out, "        clr_%1$u = (global char *)clr_%1$u + clr_%2$u;\n", i,
                        zero);
        }
    }
}

void generate_swap(generator *g, const index_list *swap) {
    text_printf(&g->out, "        { global void *clr_held = clr_%u;",
                generate_input(g, INPUT_BUFFER, swap->items[0]));
    for (uint32_t i = 0; i < swap->count; i++) {
        text_printf(&g->out, " clr_%u = ", generate_input(g, INPUT_BUFFER, swap->items[i]));
        if (i + 1 < swap->count) {
            text_printf(&g->out, "clr_%u;", generate_input(g, INPUT_BUFFER, swap->items[i + 1]));
        }
    }
    text_add(&g->out, "clr_held; }\n");
}

void generate_step_end(generator *g) {
    text_printf(&g->out, "        clr_%u++;\n", generate_input(g, INPUT_FIRST_STEP, 0));
}

/* Rows --------------------------------------------------------------------------------------- */

void generate_wide_pragma(generator *g) {
    uint32_t bytes = sizeof(float);
    for (uint32_t i = 0; i < g->input_count; i++) {
        if (g->inputs[i].kind == INPUT_BUFFER) {
            scalar_type type = g->survey->job->buffers[g->inputs[i].index].type.scalar;
            bytes = (uint32_t)max_u64(bytes, scalar_bytes(type));
        }
    }
    text_printf(&g->out, "#ifdef __AVX2__\n#pragma clang loop vectorize_width(%u)\n#endif\n",
                CACHE_LINE_BYTES / bytes);
}

static void write_calls(generator *g, uint32_t n, uint32_t from, uint32_t count) {
    if (g->has_wide_rows && count > MOST_RIM_ROWS) {
        generate_wide_pragma(g);
        text_printf(&g->out,
                    "#pragma clang loop unroll(disable)\n"
                    "        for (int clr_x = %u; clr_x < %u; clr_x++)\n"
                    "            clr_call_%u(clr_x, clr_y, clr_z, clr_passed);\n",
                    from, from + count, n);
        return;
    }
    for (uint32_t x = from; x < from + count; x++) {
        text_printf(&g->out, "        clr_call_%u(%u, clr_y, clr_z, clr_passed);\n", n, x);
    }
}

/* Where a subscript is the counter itself, LLVM hands the neighbours' values from turn to turn, and
 * then cannot vectorise the loop. So a line hides its counter; in a grid, the row's start does. */
static void open_row_loop(generator *g, bool hides_counter) {
    if (g->has_wide_rows) {
        generate_wide_pragma(g);
    }
    if (hides_counter) {
        text_printf(&g->out,
                    "    for (int clr_turn = clr_from; clr_turn < clr_to; clr_turn++) {\n"
                    "        int clr_x = clr_turn%s;\n",
                    plus_zero(g, 0));
    } else {
        text_add(&g->out, "    for (int clr_x = clr_from; clr_x < clr_to; clr_x++) {\n");
    }
}

static void close_row_loop(generator *g, uint32_t n) {
    text_printf(&g->out, "        clr_call_%u(clr_x, clr_y, clr_z, clr_passed);\n    }\n", n);
}

/* Rows on the rim of the grid get a loop of their own. */
static void write_rim_rows(generator *g, uint32_t n, const launch_range *items, uint32_t edge) {
    text test = {.arena = g->out.arena};
    edge = (uint32_t)min_u64(edge, MOST_RIM_ROWS);
    for (uint32_t axis = 1; axis < items->rank && edge > 0; axis++) {
        if (items->global[axis] > 4 * edge) {
            text_printf(&test, " || clr_%1$c < %2$u || clr_%1$c >= %3$u", "xyz"[axis], edge,
                        (uint32_t)items -> global[axis] - edge);
        }
    }
    if (test.length > 0) {
        text_printf(&g->out, "    if (false%s) {\n", text_string(&test));
        open_row_loop(g, false);
        close_row_loop(g, n);
        text_add(&g->out, "    return;\n    }\n");
    }
}

/* What holds inside a row, in the words that kernels use for walls and for periodic neighbours. */
static void write_inside_facts(generator *g, uint32_t length, uint32_t edge) {
    text_printf(&g->out, "        clr_assume(clr_x >= %u);\n        clr_assume(clr_x < %u);\n",
                edge, length - edge);
    if (edge > 0 && strchr(g->survey->source->text, '%')) {
        text_printf(&g->out,
                    "        int clr_left = clr_x - 1, clr_right = clr_x + 1;\n"
                    "        clr_assume(clr_left == (clr_x + %1$u - 1) %% %1$u);\n"
                    "        clr_assume(clr_right == (clr_x + 1) %% %1$u);\n",
                    length);
    }
}

/* With the grid's edges apart, the compiler
 * can drop the kernel's tests for them from the inside, and vectorise what is left. */
void generate_row(generator *g, uint32_t n, const launch_range *items, uint32_t width) {
    uint32_t length = (uint32_t)items->global[0], last = length / width - 1;
    uint32_t edge = g->shape->edge;
    edge = !g->opaque[n] && length >= 2 * edge && width >= edge ? edge : 0;
    text_printf(&g->out,
                "static clr_inline void clr_row_%u(int clr_piece, int clr_y, int clr_z, "
                "%s) {\n"
                "    int clr_from = %s * %u, clr_to = clr_from + %u;\n",
                n, g->opaque[n] ? "clr_declared" : "clr_restricted", last > 0 ? "clr_piece" : "0",
                width, width);
    if (edge > 0 || length % width != 0) {
        text_printf(&g->out,
                    "    bool clr_ends = clr_from == %u;\n    if (clr_ends) clr_to = %u;\n",
                    last * width, length);
    }
    if (edge > 0) {
        write_rim_rows(g, n, items, edge);
        text_printf(&g->out, "    if (clr_ends) clr_to = %u;\n", length - edge);
        text_printf(&g->out, "    if (clr_from == 0) {\n        clr_from = %u;\n", edge);
        write_calls(g, n, 0, edge);
        text_add(&g->out, "    }\n");
    }
    open_row_loop(g, items->rank == 1 && edge > 0);
    write_inside_facts(g, length, edge);
    close_row_loop(g, n);
    if (edge > 0) {
        text_add(&g->out, "    if (clr_ends) {\n");
        write_calls(g, n, length - edge, edge);
        text_add(&g->out, "    }\n");
    }
    text_add(&g->out, "}\n");
}

void generate_kernel_head(generator *g) {
    bool restricts = !form_fuses(g->shape->kind) && !g->opaque[0];
    text_add(&g->out, g->has_wide_rows ? "__attribute__((min_vector_width(512))) " : "");
    text_printf(&g->out, "kernel void " GENERATED_KERNEL "(%s) {\n",
                restricts ? "clr_restricted" : "clr_declared");
}

void generate_own_row(generator *g, uint32_t n) {
    text_printf(&g->out,
                "        clr_row_%u(get_global_id(0), get_global_id(1), get_global_id(2), "
                "clr_passed);\n",
                n);
}

void generate_team_call(generator *g, uint32_t n) {
    text_printf(&g->out,
                "        clr_call_%u(get_global_id(0), get_global_id(1), get_global_id(2), "
                "clr_passed);\n",
                n);
}

launch_range generate_piece_range(const generator *g, const launch_range *items) {
    launch_range range = {.rank = items->rank, .has_local = g->shape->local[0] != 0};
    for (int axis = 0; axis < 3; axis++) {
        range.global[axis] = items->global[axis] / (axis == 0 ? g->shape->width : 1);
        range.local[axis] = max_u64(1, g->shape->local[axis]);
    }
    return range;
}

/* The program -------------------------------------------------------------------------------- */

static void write_kernels(const generator *g, text *out) {
    const form_survey *s = g->survey;
    source_scan *scan = g->source ? scan_source(g->source, s->source->options, s->arena) : s->scan;
    for (uint32_t i = 0; i < g->stage_count; i++) {
        if (g->stages[i]->launches) {
            scan_mark_calls(scan, g->stages[i]->stage->kernel.name);
        }
    }
    rewrite_source(scan, g->source ? g->source : s->source->text, out);
}

generated_program generate_program(form_subject subject, const form_shape *chosen, arena *a) {
    arena passing = {0};
    const form_operations *form = form_of(chosen->kind);
    form_survey s = form_survey_of(subject, &passing);
    const loop_stage *alone = &s.binding->loop[chosen->stage];
    s = form->fuses ? s : form_survey_for(&s, alone);
    s = chosen->is_steered ? course_survey(&s, chosen->kind) : s;
    generator g = {&s,
                   chosen,
                   form->fuses ? s.fused : &alone,
                   form->fuses ? s.fused_count : 1,
                   .step_limit = UINT64_MAX,
                   .passes = {1, 1},
                   .out = {.arena = &passing}};
    g.opaque = ARENA_ARRAY(&passing, bool, g.stage_count);
    generate_input(&g, INPUT_FIRST_STEP, 0); /* so that no list of inputs is empty */
    for (uint32_t i = 0; i < g.stage_count; i++) {
        if (g.stages[i]->launches) {
            g.opaque[i] = form_is_opaque(&s, g.stages[i]);
            write_call(&g, i);
        }
    }
    launch_range range = form->generate(&g);
    text whole = {.arena = &passing};
    text_printf(&whole, "#define clr_variable_bytes %" PRIu64 "\n", team_variable_bytes(&s));
    text_add(&whole, "#define clr_unknown_zero get_global_offset(0)\n");
    write_kernels(&g, &whole);
    define_inputs(&g, &whole);
    text_add(&whole, text_string(&g.out));
    uint64_t turns = device_most_loop_turns(s.device);
    generated_program program = {
        .source = arena_string(a, text_string(&whole)),
        .options = arena_printf(a, "%s -w", s.source->options),
        .inputs = (generated_input *)arena_copy(a, g.inputs, g.input_count * sizeof *g.inputs),
        .input_count = g.input_count,
        .range = range,
        .step_limit = g.step_limit,
        .large_tasks = g.large_tasks,
        .partner_range = g.partner_range,
        .most_steps = turns > 0 ? max_u64(1, turns / TURNS_PER_ROW / (g.rows + 1)) : INT32_MAX,
        .passes = g.passes,
    };
    arena_free(&passing);
    return program;
}
