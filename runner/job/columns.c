#include "job/columns.h"

#include "base/checked.h"
#include "expr/expr_code.h"

#include <math.h>
#include <string.h>

/* Cells from slots --------------------------------------------------------------------------- */

typedef struct {
    const row_slot *slots;
    const unsigned char *frame;
} filled_row;

static bool read_slot(void *context, uint32_t slot, uint64_t unused, number *out, error *err) {
    (void)unused;
    const filled_row *row = context;
    const unsigned char *bytes = row->frame + slot * SLOT_BYTES;
    *out = scalar_load(row->slots[slot].type, bytes);
    return row->slots[slot].kind != SLOT_MOVING_ELEMENT || bytes[SLOT_BYTES] != 0
           || fail(err, ERROR_INPUT, "there is no such element");
}

static number cell(const output_columns *shown, uint32_t column, const void *frame, uint64_t step) {
    const job_columns *columns = (const job_columns *)shown;
    const expr *e = columns->of_slots[column];
    filled_row row = {columns->slots, frame};
    expr_scope scope = {.step = (int64_t)step, .read_scalar = read_slot, .context = &row};
    number value = {0};
    error ignored;
    return expr_run(e->code, e->length, &scope, &value, &ignored) ? value : real_number(NAN);
}

/* Elements ----------------------------------------------------------------------------------- */

/* An element's code is that of its indices and then the read. In place of the read, this runs one
 * that only notes the place. Any index that is an element itself is read as ever. */
typedef struct {
    const expr_scope *scope;
    uint64_t scalar_index;
} search;

static bool note_or_read(void *context, uint32_t buffer, uint64_t scalar_index, number *out,
                         error *err) {
    search *s = context;
    if (buffer != NO_INDEX) {
        return s->scope->read_scalar(s->scope->context, buffer, scalar_index, out, err);
    }
    s->scalar_index = scalar_index;
    *out = integer_number(0);
    return true;
}

static bool locate(const expr *element, const expr_scope *scope, uint64_t *out, error *err) {
    search s = {scope, UINT64_MAX};
    expr_scope noting = *scope;
    noting.read_scalar = note_or_read;
    noting.context = &s;
    number unused = {0};
    bool is_found = expr_eval(element, &noting, &unused, err);
    *out = s.scalar_index;
    return is_found;
}

bool slot_locate(const row_slot *slot, const expr_scope *scope, uint64_t *scalar_index,
                 error *err) {
    return locate(slot->element, scope, scalar_index, err) || err->kind == ERROR_INPUT;
}

/* Slots from expressions --------------------------------------------------------------------- */

typedef struct {
    const job *job;
    arena *arena;
    job_columns *columns;
    row_slot *slots;
} maker;

static bool is_jump(const instruction *at) {
    return at->opcode >= COMPARE_OR_JUMP;
}

/* How many numbers it adds to the stack, on the way that does not jump. The branch before a JUMP
 * has left a value, which the branch behind it starts without. */
static int64_t stack_effect(const instruction *at) {
    if (at->opcode == READ_ELEMENT) {
        return 1 - (int64_t)at->buffer->shape.rank;
    }
    return at->opcode == APPLY ? 1 - (int64_t)at->operation->arity : is_jump(at) ? -1 : 1;
}

/* By instruction: the first that jumps to it, or itself. */
static uint32_t *first_jumpers(const expr *e, arena *a) {
    uint32_t *from = ARENA_ARRAY(a, uint32_t, e->length + 1);
    for (uint32_t i = e->length; i-- > 0;) {
        from[i] = i;
        if (is_jump(&e->code[i])) {
            from[i + 1 + e->code[i].argument] = i;
        }
    }
    return from;
}

/* Where the operand begins that ends with the instruction `last`. */
static uint32_t operand_start(const expr *e, const uint32_t *jumpers, uint32_t last) {
    uint32_t start = last, reached = last;
    for (int64_t left = stack_effect(&e->code[last]); left != 1 || reached < start;) {
        reached = (uint32_t)min_u64(reached, jumpers[start]);
        left += stack_effect(&e->code[--start]);
    }
    return start;
}

static row_slot *add_slot(maker *m, row_slot slot) {
    row_slot *added = ARENA_PUSH(m->arena, m->slots, m->columns->slot_count);
    *added = slot;
    return added;
}

static bool add_element(maker *m, const expr *e, uint32_t start, uint32_t last, error *err) {
    expr *element = ARENA_NEW(m->arena, expr);
    instruction *code = ARENA_ARRAY(m->arena, instruction, last - start + 1);
    expr_buffer *noted = ARENA_NEW(m->arena, expr_buffer);
    *element = (expr){code, last - start + 1, .text = e->text, .place = e->place};
    memcpy(code, e->code + start, element->length * sizeof *code);
    *noted = *e->code[last].buffer;
    row_slot slot = {SLOT_ELEMENT, m->job->buffers[noted->index].type.scalar,
                     .index = noted->index};
    noted->index = NO_INDEX;
    code[last - start].buffer = noted;
    for (uint32_t i = start; i < last; i++) {
        opcode op = e->code[i].opcode;
        m->columns->waits |= op == READ_ELEMENT;
        if (op == READ_ELEMENT || op == PUSH_VAR || op == PUSH_STEP) {
            slot.kind = SLOT_MOVING_ELEMENT;
            slot.element = element;
        }
    }
    if (slot.kind == SLOT_ELEMENT) {
        return locate(element, &(expr_scope){0}, &add_slot(m, slot)->scalar_index, err);
    }
    m->columns->has_moving = true;
    add_slot(m, slot);
    add_slot(m, (row_slot){SLOT_FOUND, .type = SCALAR_ULONG});
    return true;
}

/* Each var and element becomes the one element of a buffer with no axes, whose index is its slot's.
 * A jump passes over the code of its indices, so the other jumps keep their lengths. */
static bool read_from_slots(maker *m, const expr *e, const expr **out, error *err) {
    expr *changed = ARENA_NEW(m->arena, expr);
    instruction *code = ARENA_ARRAY(m->arena, instruction, e->length);
    const uint32_t *jumpers = first_jumpers(e, m->arena);
    memcpy(code, e->code, e->length * sizeof *code);
    *changed = (expr){code, .length = e->length};
    *out = changed;
    for (uint32_t last = e->length; last-- > 0;) {
        const instruction *at = &e->code[last];
        if (at->opcode != PUSH_VAR && at->opcode != READ_ELEMENT) {
            continue;
        }
        uint32_t start = operand_start(e, jumpers, last);
        expr_buffer *slot = ARENA_NEW(m->arena, expr_buffer);
        slot->index = m->columns->slot_count;
        if (at->opcode == PUSH_VAR) {
            bool is_real = m->job->vars[at->argument].value.is_real;
            add_slot(m, (row_slot){SLOT_VAR, is_real ? SCALAR_DOUBLE : SCALAR_LONG,
                                   .index = at->argument});
        } else if (!add_element(m, e, start, last, err)) {
            return false;
        }
        code[start] = (instruction){.opcode = JUMP, .argument = last - start - 1};
        code[last] = (instruction){.opcode = READ_ELEMENT, .buffer = slot};
        last = start;
    }
    return true;
}

bool columns_make(const job *j, const char *const *names, const expr *const *written,
                  uint32_t count, arena *a, const job_columns **out, error *err) {
    const expr **of_slots = ARENA_ARRAY(a, const expr *, count);
    maker m = {j, a, .columns = ARENA_NEW(a, job_columns)};
    *m.columns = (job_columns){{names, count, cell}, written, .of_slots = of_slots};
    for (uint32_t i = 0; i < count; i++) {
        if (!read_from_slots(&m, written[i], &of_slots[i], err)) {
            return fail_within(err, "column \"%s\"", names[i]);
        }
    }
    if (m.columns->slot_count == 0) { /* frames are counted by their bytes */
        add_slot(&m, (row_slot){SLOT_FOUND, .type = SCALAR_ULONG});
    }
    m.columns->slots = m.slots;
    *out = m.columns;
    return true;
}
