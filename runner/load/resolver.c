#include "load/resolver.h"

#include "load/params/text_params.h"
#include "load/settings.h"
#include "model/type_name.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Names -------------------------------------------------------------------------------------- */

bool declare_name(resolver *r, const node *key, name_kind kind, uint32_t index) {
    if (!check_value_name(key, r->err)) {
        return false;
    }
    name_kind taken = job_name_meaning(r->job, r->enclosing, key->text).kind;
    return (taken == NAME_UNKNOWN
            && (kind == NAME_COUNTER
                || job_names_add(r->names, key->text, (name_meaning){kind, index})))
           || fail_at(r->err, key->place, "\"%s\" is already the name of a %s", key->text,
                      name_kind_word(taken));
}

bool read_name(resolver *r, const node *n, name_kind kind, uint32_t *out) {
    if (n->kind >= NODE_LIST || n->count == 0) {
        return node_expect(n, 0, kind == NAME_VAR ? "a var's name" : "a buffer's name", r->err);
    }
    name_meaning meaning = job_name_meaning(r->job, r->enclosing, n->text);
    *out = meaning.index;
    if (meaning.kind == kind) {
        return true;
    }
    if (meaning.kind != NAME_UNKNOWN) {
        return fail_at(r->err, n->place, "\"%s\" is a %s, and a %s is needed here", n->text,
                       name_kind_word(meaning.kind), name_kind_word(kind));
    }
    suggestion s = {.word = n->text};
    for (uint32_t i = 0; i < (kind == NAME_VAR ? r->job->var_count : r->job->buffer_count); i++) {
        suggestion_offer(&s, kind == NAME_VAR ? r->job->vars[i].name : r->buffers[i].name);
    }
    error_set_at(r->err, n->place, "unknown %s \"%.200s\"", name_kind_word(kind), n->text);
    return fail_suggesting(
        &s, arena_printf(r->arena, "; declare it under \"%ss\"", name_kind_word(kind)), r->err);
}

static bool use_param(resolver *r, uint32_t index, expr_symbol *out) {
    const char *name = r->params[index].name;
    if (r->params[index].text != NULL) {
        return fail(r->err, ERROR_INPUT,
                    "the param \"%s\" is text, and no number; only a path can use it, as in "
                    "file: \"data/{%s}\"",
                    name, name);
    }
    if (index >= r->known_params) {
        return fail(r->err, ERROR_INPUT,
                    "the param \"%s\" has no value yet; a param may use only those above it",
                    r->params[index].name);
    }
    param_use *use = &r->names->params[index];
    out->is_swept = use->is_swept;
    use->read_by_job = use->read_by_job || r->reader == READER_JOB;
    use->read_by_steps = use->read_by_steps || r->reader == READER_STEPS;
    if (r->reader < r->job->param_count) {
        param_use *reader = &r->names->params[r->reader];
        *ARENA_PUSH(r->arena, reader->reads, reader->read_count) = index;
    }
    return true;
}

static bool use_buffer(resolver *r, uint32_t index, expr_symbol *out) {
    if (!resolve_layout(r, index)) {
        return false;
    }
    out->is_swept = r->buffer_states[index].is_swept;
    out->type = r->buffers[index].type;
    out->shape = r->buffers[index].shape;
    if (r->indexed != NULL && r->buffers[index].start == START_VALUES) {
        out->values = r->buffers[index].data;
    }
    return true;
}

/* i0, i1, …, in `init`. */
static bool find_index(const resolver *r, const char *name, name_kind taken, expr_symbol *out) {
    uint32_t axis = (uint32_t)(name[1] - '0');
    uint32_t rank = r->indexed->shape.rank;
    if (axis >= rank) {
        return taken != NAME_UNKNOWN
               || fail(r->err, ERROR_INPUT, "there is no index %s: \"%s\" has %" PRIu32 " ax%ss",
                       name, r->indexed->name, rank, rank == 1 ? "i" : "e");
    }
    *out = (expr_symbol){.is_known = true, .push = {.opcode = PUSH_INDEX, .argument = axis}};
    return taken == NAME_UNKNOWN
           || fail(r->err, ERROR_INPUT, "\"%s\" is both an index and a %s; rename the %s", name,
                   name_kind_word(taken), name_kind_word(taken));
}

static bool find_symbol(void *context, const char *name, expr_symbol *out, error *err) {
    (void)err; /* it is the resolver's own */
    resolver *r = context;
    if (strcmp(name, "step") == 0) {
        *out = (expr_symbol){.is_known = true, .push = {.opcode = PUSH_STEP}};
        return true;
    }
    name_meaning meaning = job_name_meaning(r->job, r->enclosing, name);
    bool is_index = name[0] == 'i' && isdigit((unsigned char)name[1]) && name[2] == '\0';
    if (is_index && r->indexed != NULL && !find_index(r, name, meaning.kind, out)) {
        return false;
    }
    if (meaning.kind == NAME_UNKNOWN) {
        return true;
    }
    *out = (expr_symbol){.is_known = true, .push = job_name_instruction(r->job, meaning)};
    return (meaning.kind != NAME_PARAM || use_param(r, meaning.index, out))
           && (meaning.kind != NAME_BUFFER || use_buffer(r, meaning.index, out));
}

static void offer_symbols(void *context, suggestion *s) {
    const resolver *r = context;
    name_table_offer(&r->names->table, s);
    suggestion_offer(s, r->indexed != NULL ? "i0" : "step");
    for (const job_stage *repeat = r->enclosing; repeat != NULL; repeat = repeat->parent) {
        if (repeat->repeat.counter != NULL) {
            suggestion_offer(s, repeat->repeat.counter);
        }
    }
}

/* Expressions -------------------------------------------------------------------------------- */

static bool compile_into(resolver *r, const written_text *text, uint32_t allowed, arena *a,
                         const expr **out) {
    r->expression_bytes += text->length;
    if (r->expression_bytes > LIMIT_JOB_FILE_BYTES) {
        return fail_at(r->err, text->place,
                       "with aliases expanded, the job's expressions pass the limit of %d MiB",
                       (int)(LIMIT_JOB_FILE_BYTES / MIB));
    }
    if (!arena_check_room(r->arena, 0, r->err)) {
        return fail_near(r->err, text->place);
    }
    expr_symbols symbols = {find_symbol, offer_symbols, r, .allowed = allowed,
                            .warnings = r->jobs->warnings};
    if (!expr_compile(text, &symbols, &r->emitter, a, out, r->err)) {
        return false;
    }
    r->saw_swept = r->saw_swept || expr_is_swept(*out);
    return true;
}

static bool read_text(resolver *r, const node *n, written_text *out) {
    if (!node_expect(n, NODE_TEXT, "a number or an expression", r->err)) {
        return false;
    }
    *out = node_written(n);
    return true;
}

bool read_expression(resolver *r, const node *n, uint32_t allowed, const expr **out) {
    written_text text;
    return n == NULL || (read_text(r, n, &text) && compile_into(r, &text, allowed, r->arena, out));
}

/* Whether the text is `name(…)`, with that parenthesis closed only at the end. */
static bool is_one_call(const written_text *text, size_t *opening) {
    const char *found = memchr(text->bytes, '(', text->length);
    if (found == NULL) {
        return false;
    }
    *opening = (size_t)(found - text->bytes);
    size_t at = *opening + 1;
    for (size_t open = 1; at < text->length; at++) {
        open += (size_t)((text->bytes[at] == '(') - (text->bytes[at] == ')'));
        if (open == 0) {
            break;
        }
    }
    return at == text->length - 1;
}

bool read_cast(resolver *r, const node *n, uint32_t allowed, job_scalar *out) {
    written_text text;
    if (!read_text(r, n, &text)) {
        return false;
    }
    text = written_part(&text, 0, text.length);
    size_t opening = 0;
    if (is_one_call(&text, &opening)) {
        written_text before = written_part(&text, 0, opening);
        char name[32];
        snprintf(name, sizeof name, "%.*s", (int)before.length, before.bytes);
        element_type type = {0};
        out->has_cast = type_from_name(name, &type, r->err) && type.lanes == 1;
        out->cast = type.scalar;
        if (type_name_is_ambiguous(name)) {
            return fail_near(r->err, text.place);
        }
    }
    text = out->has_cast ? written_part(&text, opening + 1, text.length - 1) : text;
    uint64_t room = 0;
    return compile_into(r, &text, allowed, r->arena, &out->value)
           && (!out->has_cast || expr_uses(out->value) != 0
               || expr_eval_scalar(out->value, NULL, out->cast, &room, r->err));
}

bool read_lanes(resolver *r, const node *n, element_type type, uint32_t allowed,
                const expr *const **out) {
    if (type.fields != NULL) {
        return read_struct_formulas(r, n, type, allowed, out);
    }
    if (n->kind == NODE_LIST && n->count != type.lanes) {
        return fail_at(r->err, n->place, "a %s takes one value%s, and this list has %" PRIu32,
                       element_name(type).text, type.lanes > 1 ? ", or one for each lane" : "",
                       n->count);
    }
    const expr **lanes = ARENA_ARRAY(r->arena, const expr *, type.lanes);
    *out = lanes;
    for (uint32_t lane = 0; lane < type.lanes; lane++) {
        uint64_t room = 0;
        if (lane > 0 && n->kind != NODE_LIST) {
            lanes[lane] = lanes[0];
        } else if (!read_expression(r, node_item(n, lane), allowed, &lanes[lane])
                   || (expr_uses(lanes[lane]) == 0
                       && !expr_eval_scalar(lanes[lane], NULL, type.scalar, &room, r->err))) {
            return false;
        }
    }
    return true;
}

bool read_counting(resolver *r, const node *n, const expr **out) {
    uint64_t count = 0;
    return read_expression(r, n, RUNNING, out)
           && (expr_uses(*out) != 0 || expr_eval_count(*out, NULL, &count, r->err));
}

bool read_job_path(resolver *r, const node *n, const char **out) {
    const node *filled = text_params_fill(r->jobs, r->entry, n, r->arena);
    r->saw_swept = r->saw_swept || (filled != n && r->jobs->entries[r->entry].sweep != NULL);
    return read_path(filled, r->job->folder, r->arena, out, r->err);
}

/* Constants ---------------------------------------------------------------------------------- */

/* A constant's expression is dropped once it has given its value, since `values` may hold
 * millions. One that is still being compiled, further up the stack, keeps its memory. */
static bool compile_constant(resolver *r, const written_text *text, const expr **out) {
    if (r->layout_depth == 0 && r->passing.held_bytes > MIB) {
        arena_free(&r->passing);
    }
    return compile_into(r, text, 0, &r->passing, out);
}

static bool read_constant(resolver *r, const node *n, const expr **out) {
    written_text text;
    return read_text(r, n, &text) && compile_constant(r, &text, out);
}

bool read_number(resolver *r, const node *n, number *out) {
    const expr *e = NULL;
    return n == NULL || (read_constant(r, n, &e) && expr_eval(e, NULL, out, r->err));
}

bool read_scalar(resolver *r, const node *n, scalar_type type, void *out) {
    const expr *e = NULL;
    return read_constant(r, n, &e) && expr_eval_scalar(e, NULL, type, out, r->err);
}

bool read_count(resolver *r, const node *n, uint64_t least, uint64_t *out) {
    const expr *e = NULL;
    if (n == NULL) {
        return true;
    }
    if (!read_constant(r, n, &e)) {
        return false;
    }
    if (expr_eval_count(e, NULL, out, r->err)) {
        if (*out >= least) {
            return true;
        }
        error_set_at(r->err, n->place, "this is %" PRIu64 ", and must be at least %" PRIu64, *out,
                     least);
    }
    expr_append_values(e, NULL, r->err);
    return false;
}

bool read_integer(resolver *r, const node *n, int64_t *out) {
    return n == NULL || read_scalar(r, n, SCALAR_LONG, out);
}

bool compute_integer(resolver *r, const written_text *text, int64_t *out) {
    const expr *e = NULL;
    return compile_constant(r, text, &e) && expr_eval_scalar(e, NULL, SCALAR_LONG, out, r->err);
}

bool read_two_numbers(resolver *r, const node *list, const char *expects, number out[2]) {
    if (list->count != 2) {
        return fail_at(r->err, list->place, "expected two numbers, %s, found %" PRIu32, expects,
                       list->count);
    }
    for (int i = 0; i < 2; i++) {
        if (!read_number(r, list->items[i], &out[i])) {
            return false;
        }
        if (!isfinite(number_as_real(out[i]))) {
            return fail_at(r->err, list->items[i]->place, "this must be a finite number");
        }
    }
    return true;
}
