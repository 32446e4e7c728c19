/* Turns an expression's instructions into calls of the functions in numbers.cl. */
#include "fusion/steering/exact.h"
#include "fusion/steering/steering_writer.h"

/* Only names of one type and size are swapped, so only those can have its memory. */
const char *buffer_now(steering_writer *w, uint32_t buffer) {
    const job_buffer *buffers = w->job->buffers;
    uint32_t word = w->course->holder_words[buffer];
    text now = {.arena = w->control.arena};
    text_add(&now, "(");
    for (uint32_t i = 0; word != 0 && i < w->job->buffer_count; i++) {
        if (i != buffer && w->course->holder_words[i] != 0
            && buffers[i].bytes == buffers[buffer].bytes
            && buffers_have_one_type(&buffers[i], &buffers[buffer])) {
            text_printf(&now, "clr_w[%u] == %u ? clr_%u : ", word, i,
                        generate_input(w->g, INPUT_BUFFER, i));
        }
    }
    text_printf(&now, "clr_%u)", generate_input(w->g, INPUT_BUFFER, buffer));
    return text_string(&now);
}

/* The indices lie on the stack from `at` on. */
static void write_element(steering_writer *w, const expr_buffer *buffer, uint32_t at) {
    text *out = &w->control;
    scalar_type type = w->job->buffers[buffer->index].type.scalar;
    const char *memory = buffer_now(w, buffer->index);
    text_add(out, "clr_at = 0;\n");
    for (uint32_t axis = 0; axis < buffer->shape.rank; axis++) {
        text_printf(
            out, "clr_at = clr_at * %" PRIu64 " + clr_index(clr_v[%u], %" PRIu64 ", &clr_bad);\n",
            buffer->stored.extent[axis], at + axis, buffer->shape.extent[axis]);
    }
    if (type == SCALAR_HALF) {
        text_printf(out, "clr_v[%u] = clr_of_real(vload_half(clr_at, (global half *)%s));\n", at,
                    memory);
    } else if (type == SCALAR_FLOAT) {
        text_printf(out, "clr_v[%u] = clr_of_float(((global int *)%s)[clr_at]);\n", at, memory);
    } else {
        /* On Mesa 22.3, `x < 0` is never true of a long that is known to be made from an int. */
        text_printf(out, "clr_v[%u] = clr_make(((global %s *)%s)[clr_at] ^ clr_w[%d], %d);\n", at,
                    type == SCALAR_DOUBLE ? "long" : scalar_name(type), memory, WORD_ZERO,
                    type == SCALAR_DOUBLE);
    }
    if (type == SCALAR_ULONG) {
        text_printf(out, "clr_bad |= clr_v[%u].clr_bits < 0;\n", at);
    }
}

static void write_operation(steering_writer *w, const operation *op, uint32_t at) {
    text_printf(&w->control, "clr_v[%1$u] = %2$s(clr_v[%1$u], ", at, exact_function(op));
    if (op->arity > 1) {
        text_printf(&w->control, "clr_v[%u], ", at + 1);
    }
    text_add(&w->control, "&clr_bad);\n");
    if (op->binds == BINDS_PRODUCT) { /* so that no compiler can fuse it into a sum */
        text_printf(&w->control, "clr_v[%u].clr_bits ^= clr_w[%d];\n", at, WORD_ZERO);
    }
    if (op->apply == operation_function("pow")->apply) {
        w->g->rows += 64;
    }
}

static uint32_t counter_word(const steering_writer *w, uint32_t depth) {
    const job_stage *stage = w->job->stages[w->place / PLACE_SPAN - 1]->parent;
    while (stage->repeat.depth != depth) {
        stage = stage->parent;
    }
    return w->course->stages[stage->id].turn_word;
}

static void write_push(steering_writer *w, const instruction *push, uint32_t at,
                       uint32_t *constant_word) {
    uint32_t word = WORD_STEP;
    bool is_real = false;
    if (push->opcode == PUSH_CONSTANT) {
        word = ++*constant_word;
        is_real = push->constant.is_real;
    } else if (push->opcode == PUSH_VAR) {
        word = WORD_VARS + push->argument;
        is_real = w->job->vars[push->argument].value.is_real;
    } else if (push->opcode == PUSH_COUNTER) {
        word = counter_word(w, push->argument);
    }
    text_printf(&w->control, "clr_v[%u] = clr_make(clr_w[%u], %d);\n", at, word, is_real);
}

/* The instruction has just taken the number at `at` off the stack. */
static void write_jump(steering_writer *w, const instruction *jump, uint32_t at, uint32_t label) {
    if (jump->opcode == COMPARE_OR_JUMP) {
        write_operation(w, jump->operation, at - 1);
        text_printf(&w->control,
                    "if (!clr_holds(clr_v[%1$u])) goto clr_to_%2$u;\nclr_v[%1$u] = clr_v[%3$u];\n",
                    at - 1, label, at);
    } else if (jump->opcode == JUMP) {
        text_printf(&w->control, "goto clr_to_%u;\n", label);
    } else {
        text_printf(&w->control, "if (%sclr_holds(clr_v[%u])) goto clr_to_%u;\n",
                    jump->opcode == JUMP_IF_TRUE_ELSE_POP ? "" : "!", at, label);
    }
}

void write_expression(steering_writer *w, const expr *e) {
    uint32_t depth = 0, constant_word = course_word_of(w->course, e);
    text_printf(&w->control, "{ clr_number clr_v[%u];\n", e->length);
    for (const instruction *at = e->code; at < e->code + e->length; at++) {
        uint32_t label = ++w->label_count;
        switch (at->opcode) {
        case PUSH_CONSTANT:
        case PUSH_STEP:
        case PUSH_VAR:
        case PUSH_COUNTER: write_push(w, at, depth++, &constant_word); break;
        case READ_ELEMENT:
            depth -= at->buffer->shape.rank;
            write_element(w, at->buffer, depth++);
            break;
        case APPLY:
            depth -= at->operation->arity;
            write_operation(w, at->operation, depth++);
            break;
        default: write_jump(w, at, --depth, label + at->argument); break;
        }
        text_printf(&w->control, "clr_to_%u: ", label);
    }
    text_add(&w->control, "clr_value = clr_v[0]; }\n");
}

void write_conversion(steering_writer *w, scalar_type type) {
    if (scalar_is_real(type)) {
        text_printf(&w->control, "clr_value = clr_to_%s(clr_value, &clr_bad);\n",
                    scalar_name(type));
        return;
    }
    uint64_t high = UINT64_MAX >> (64 - 8 * scalar_bytes(type) + scalar_is_signed(type));
    text_printf(&w->control,
                "clr_value = clr_to_whole(clr_value, ~%" PRId64 "L, %" PRIu64 "L, &clr_bad);\n",
                scalar_is_signed(type) ? (int64_t)high : -1, min_u64(high, INT64_MAX));
}

/* The zero keeps the compiler from knowing the value, as it would not in a plain launch. */
void write_scalar(steering_writer *w, job_scalar given, scalar_type type) {
    uint32_t word = course_word_of(w->course, given.value);
    write_expression(w, given.value);
    if (given.has_cast) {
        write_conversion(w, given.cast);
    }
    write_conversion(w, type);
    text_printf(&w->control, "clr_w[%u] = %s ^ (clr_w[%d] >> %u);\n", word,
                type == SCALAR_FLOAT ? "as_int((float)clr_real_from(clr_value.clr_bits))"
                                     : "clr_value.clr_bits",
                WORD_ZERO, word % 32);
}
