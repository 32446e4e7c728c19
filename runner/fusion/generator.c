#include "fusion/generator.h"

#include "base/checked.h"
#include "fusion/rewrite.h"

#include <string.h>

#define MOST_RIM_ROWS 2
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

static const char *input_type(const generator *g, const generated_input *in) {
    switch (in->kind) {
    case INPUT_BUFFER: return in->constant ? "constant void *" : "global void *";
    case INPUT_BLOCK: return "global uchar *";
    case INPUT_ZERO:
    case INPUT_STEP_COUNT: return "int ";
    case INPUT_FRAME_AT: return "ulong ";
    case INPUT_FIRST_STEP:
    case INPUT_FRAME_AFTER: return "long ";
    case INPUT_VALUE: break;
    }
    const declared_argument *declared = in->value->declared;
    return arena_printf(g->out.arena, "%s ",
                        declared->is_struct ? declared->type_name
                                            : element_name(declared->type).text);
}

static void define_list(const generator *g, const char *name, bool typed, bool restricted,
                        const char *prefix, text *out) {
    text_printf(out, "#define %s", name);
    for (uint32_t i = 0; i < g->input_count; i++) {
        const generated_input *in = &g->inputs[i];
        text_printf(out, "%s %s%s%s%u", i ? "," : "", typed ? input_type(g, in) : "",
                    restricted && in->kind == INPUT_BUFFER ? "restrict " : "", prefix, i);
    }
    text_add(out, "\n");
}

/* The lists of all inputs, which are known only once the functions have been written. */
static void define_inputs(const generator *g, text *out) {
    define_list(g, "clr_passed", false, false, "clr_", out);
    define_list(g, "clr_declared", true, false, "clr_", out);
    define_list(g, "clr_restricted", true, true, "clr_", out);
    define_list(g, "clr_given", true, !form_of(g->shape->kind)->is_one_group, "clr_given_", out);
    text_add(out, "#define clr_take_given");
    for (uint32_t i = 0; i < g->input_count; i++) {
        text_printf(out, " %sclr_%u = clr_given_%u;", input_type(g, &g->inputs[i]), i, i);
    }
    text_add(out,
             "\n#if defined(__clang__) && defined(POCL_DEVICE_ADDRESS_BITS)\n"
             "#define clr_assume(c) __builtin_assume(c)\n"
             "#define clr_fence(flags) __asm__ volatile(\"\" : : : \"memory\")\n"
             "#else\n#define clr_assume(c)\n#define clr_fence(flags) mem_fence(flags)\n#endif\n");
}

/* One item ----------------------------------------------------------------------------------- */

static uint64_t steps_that_fit(scalar_type type) {
    uint32_t bits = 8 * scalar_bytes(type) - scalar_is_signed(type);
    return UINT64_C(1) << (scalar_is_real(type) || bits > 53 ? 53 : bits);
}

/* What to add to a constant integer. Opaque constants still compare with each other, so tests such
 * as x == n - 1 fold, but nothing that is computed from one is a constant. */
static const char *opaque_zero(generator *g) {
    return g->shape->opaque
               ? arena_printf(g->out.arena, " + clr_%u", generate_input(g, INPUT_ZERO, 0))
               : "";
}

static void write_argument(generator *g, const bound_argument *argument) {
    const declared_argument *declared = argument->declared;
    int64_t value = 0;
    if (declared->kind == DECLARED_POINTER) {
        generated_input in = {INPUT_BUFFER, argument->buffer, declared->space == SPACE_CONSTANT, 0};
        text_printf(&g->out, "clr_%u", input(g, in));
    } else if (form_bakes(argument, &value)) {
        text_printf(&g->out, "%" PRId64 "%s", value, opaque_zero(g));
    } else if (form_fuses(g->shape->kind) && form_passes_step(argument)) {
        g->step_limit = min_u64(g->step_limit, steps_that_fit(declared->type.scalar));
        text_printf(&g->out, "clr_%u", generate_input(g, INPUT_FIRST_STEP, 0));
    } else {
        generated_input in = {.kind = INPUT_VALUE, .value = argument};
        text_printf(&g->out, "clr_%u", input(g, in));
    }
}

static void write_call(generator *g, uint32_t index) {
    const job_stage *stage = g->stages[index]->stage;
    const bound_kernel *kernel = &g->survey->binding->kernels[stage->id];
    bool takes_item = rewrite_takes_item(g->survey->scan, stage->kernel.name);
    text_printf(&g->out,
                "static clr_inline void clr_call_%u(int clr_x, int clr_y, int clr_z, "
                "clr_declared) {\n    %s(",
                index, stage->kernel.name);
    if (takes_item) {
        launch_range r = g->stages[index]->range;
        text_printf(&g->out,
                    "(clr_item){clr_x + %1$u%8$s, clr_y + %2$u%8$s, clr_z + %3$u%8$s, "
                    "%4$u%8$s, %5$u%8$s, %6$u%8$s, %1$u%8$s, %2$u%8$s, %3$u%8$s, %7$u%8$s}",
                    (uint32_t)r.offset[0], (uint32_t)r.offset[1], (uint32_t)r.offset[2],
                    (uint32_t)r.global[0], (uint32_t)r.global[1], (uint32_t)r.global[2], r.rank,
                    opaque_zero(g));
    }
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        text_add(&g->out, i > 0 || takes_item ? ", " : "");
        write_argument(g, &kernel->arguments[i]);
    }
    text_add(&g->out, ");\n}\n");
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

static void write_calls(generator *g, uint32_t n, uint32_t from, uint32_t count) {
    for (uint32_t x = from; x < from + count; x++) {
        text_printf(&g->out, "        clr_call_%u(%u, clr_y, clr_z, clr_passed);\n", n, x);
    }
}

static void open_row_loop(generator *g) {
    text_add(&g->out, "    for (int clr_x = clr_from; clr_x < clr_to; clr_x++) {\n");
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
        open_row_loop(g);
        close_row_loop(g, n);
        text_add(&g->out, "    return;\n    }\n");
    }
}

/* What holds inside a row, in the words that kernels use for walls and for periodic neighbours. */
static void write_inside_facts(generator *g, uint32_t length, uint32_t edge) {
    text_printf(&g->out, "        clr_assume(clr_x >= %u);\n        clr_assume(clr_x < %u);\n",
                edge, length - edge);
    if (g->shape->opaque) {
        text_printf(&g->out, "        clr_assume(clr_x%s >= %u);\n", opaque_zero(g), edge);
    } else if (edge > 0 && strchr(g->survey->source->text, '%')) {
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
    uint32_t edge = length >= 2 * g->shape->edge && width >= g->shape->edge ? g->shape->edge : 0;
    text_printf(&g->out,
                "static clr_inline void clr_row_%u(int clr_piece, int clr_y, int clr_z, "
                "clr_restricted) {\n"
                "    int clr_from = %s * %u, clr_to = clr_from + %u;\n",
                n, last > 0 ? "clr_piece" : "0", width, width);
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
    open_row_loop(g);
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
    text_add(&g->out, "kernel void " GENERATED_KERNEL "(clr_given) {\n    clr_take_given\n");
}

void generate_own_row(generator *g, uint32_t n) {
    text_printf(&g->out,
                "        clr_row_%u(get_global_id(0), get_global_id(1), get_global_id(2), "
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

generated_program generate_program(form_subject subject, const form_shape *chosen, arena *a) {
    arena passing = {0};
    const form_operations *form = form_of(chosen->kind);
    form_survey s = form_survey_of(subject, &passing);
    const loop_stage *alone = &s.binding->loop[chosen->stage];
    generator g = {&s, chosen, form->fuses ? s.fused : &alone, form->fuses ? s.fused_count : 1,
                .step_limit = UINT64_MAX, .out = {.arena = &passing}};
    generate_input(&g, INPUT_FIRST_STEP, 0); /* so that no list of inputs is empty */
    for (uint32_t i = 0; i < g.stage_count; i++) {
        if (g.stages[i]->launches) {
            scan_mark_calls(s.scan, g.stages[i]->stage->kernel.name);
            write_call(&g, i);
        }
    }
    launch_range range = form->generate(&g);
    text whole = {.arena = &passing};
    rewrite_source(s.scan, s.source->text, &whole);
    define_inputs(&g, &whole);
    text_add(&whole, text_string(&g.out));
    uint64_t turns = device_most_loop_turns(s.device);
    generated_program program = {
        .source = arena_string(a, text_string(&whole)),
        .inputs = (generated_input *)arena_copy(a, g.inputs, g.input_count * sizeof *g.inputs),
        .input_count = g.input_count,
        .range = range,
        .step_limit = g.step_limit,
        .most_steps = turns > 0 ? max_u64(1, turns / TURNS_PER_ROW / (g.rows + 1)) : INT32_MAX,
    };
    arena_free(&passing);
    return program;
}
