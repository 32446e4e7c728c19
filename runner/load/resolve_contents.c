/* What a buffer holds at the start. */
#include "load/resolver.h"

#include "base/checked.h"
#include "base/units.h"
#include "load/settings.h"

#include <math.h>
#include <string.h>

/* Values ------------------------------------------------------------------------------------- */

/* One value for all lanes, or a list. */
static bool store_element(resolver *r, const node *n, element_type type, char *out) {
    if (type.fields != NULL) {
        return read_struct_value(r, n, type, out);
    }
    if (n->kind == NODE_LIST && n->count != type.lanes) {
        const expr *const *refused = NULL;
        return read_lanes(r, n, type, 0, &refused);
    }
    size_t size_bytes = scalar_bytes(type.scalar);
    for (uint32_t lane = 0; lane < type.lanes; lane++) {
        if (lane > 0 && n->kind != NODE_LIST) {
            memcpy(out + lane * size_bytes, out, size_bytes);
        } else if (!read_scalar(r, node_item(n, lane), type.scalar, out + lane * size_bytes)) {
            return false;
        }
    }
    return true;
}

static bool store_flat_lanes(resolver *r, const node *list, element_type type, char *out) {
    for (size_t i = 0; i < list->count; i++) {
        size_t offset =
            i / type.lanes * element_bytes(type) + i % type.lanes * scalar_bytes(type.scalar);
        if (!read_scalar(r, list->items[i], type.scalar, out + offset)) {
            return false;
        }
    }
    return true;
}

static bool refuse_length(resolver *r, const job_buffer *b, uint64_t found, uint64_t needed,
                          source_place place) {
    return fail_at(r->err, place, "this list has %s value%s where %s needs %s",
                   format_count(found).text, plural(found), array_name(b->type, &b->shape).text,
                   format_count(needed).text);
}

/* Stores the `count` elements that lie under `axis`, from lists nested like the axes or flat. */
static bool store_block(resolver *r, const job_buffer *b, const node *list, uint32_t axis,
                        uint64_t count, char *out) {
    if (!node_expect(list, NODE_LIST, "a list, like its neighbours", r->err)) {
        return false;
    }
    bool holds_lists = list->count > 0 && list->items[0]->kind == NODE_LIST;
    bool is_nested =
        holds_lists && axis + 1 < b->shape.rank && list->count == b->shape.extent[axis];
    if (!is_nested && list->count != count) {
        return !holds_lists && list->count == count * b->type.lanes
                   ? store_flat_lanes(r, list, b->type, out)
                   : refuse_length(r, b, list->count,
                                   holds_lists && axis < b->shape.rank ? b->shape.extent[axis]
                                                                       : count,
                                   list->place);
    }
    for (uint32_t i = 0; i < list->count; i++) {
        uint64_t each = count / list->count;
        char *to = out + i * each * element_bytes(b->type);
        if (!(is_nested ? store_block(r, b, list->items[i], axis + 1, each, to)
                        : store_element(r, list->items[i], b->type, to))) {
            return false;
        }
    }
    return true;
}

static uint64_t count_leaves(const node *n) {
    uint64_t count = n->kind != NODE_LIST;
    for (uint32_t i = 0; n->kind == NODE_LIST && i < n->count; i++) {
        count += count_leaves(n->items[i]);
    }
    return count;
}

static bool read_values(resolver *r, const node *list, job_buffer *b) {
    uint64_t leaves = count_leaves(list);
    if (leaves < b->count) { /* before any memory is taken for a shape that may be vast */
        return refuse_length(r, b, leaves, b->count, list->place);
    }
    if (!arena_check_room(r->arena, b->bytes, r->err)) {
        return fail_near(r->err, list->place);
    }
    char *data = arena_alloc(r->arena, b->bytes, 1);
    b->data = data;
    return store_block(r, b, list, 0, b->count, data);
}

static bool read_fill(resolver *r, const node *n, job_buffer *b) {
    if (b->type.fields != NULL) { /* a device fills only with patterns of a few sizes */
        b->start = START_INIT;
        return read_lanes(r, n, b->type, 0, &b->formulas);
    }
    char *data = arena_alloc(r->arena, element_bytes(b->type), 1);
    b->data = data;
    return store_element(r, n, b->type, data);
}

static bool read_init(resolver *r, const node *n, job_buffer *b) {
    r->indexed = b;
    bool ok = read_lanes(r, n, b->type, EXPR_USES_INDEX, &b->formulas);
    r->indexed = NULL;
    return ok;
}

/* Random numbers ----------------------------------------------------------------------------- */

static bool fits(scalar_type type, number value) {
    uint64_t room = 0;
    return scalar_store(type, value, &room);
}

/* Whole numbers become integers, so that both ends are exact. */
static bool check_integer_range(resolver *r, const node *list, scalar_type type, job_random *out) {
    wide_integer low = 0;
    wide_integer high = 0;
    number last;
    if (!number_as_wide(out->a, &low) || !number_as_wide(out->b, &high)
        || !number_from_wide(high - 1, &last) || !fits(type, out->a) || !fits(type, last)) {
        return fail_at(r->err, list->place,
                       "the range [%s, %s) must have whole ends and fit the type %s",
                       number_format(out->a).text, number_format(out->b).text, scalar_name(type));
    }
    return number_from_wide(low, &out->a) && number_from_wide(high, &out->b);
}

static bool check_distribution(resolver *r, const node *list, scalar_type type, job_random *out) {
    if (out->normal && !scalar_is_real(type)) {
        return fail_at(r->err, list->place, "normal numbers need a floating-point type, not %s",
                       scalar_name(type));
    }
    if (out->normal ? number_as_real(out->b) < 0 : number_compare(out->a, out->b) >= 0) {
        return fail_at(r->err, list->place, "%s",
                       out->normal ? "a standard deviation cannot be negative"
                                   : "in [low, high], low must be less than high");
    }
    if (!scalar_is_real(type)) {
        return check_integer_range(r, list, type, out);
    }
    return (fits(type, out->a) && fits(type, out->b))
           || fail_at(r->err, list->place, "these numbers do not fit the type %s",
                      scalar_name(type));
}

/* A negative seed is its 64 bits. */
static bool read_seed(resolver *r, const node *n, const char *buffer_name, uint64_t *out) {
    number seed = unsigned_number(digest_of(buffer_name, strlen(buffer_name)).low);
    wide_integer whole = 0;
    if (!read_number(r, n, &seed)) {
        return false;
    }
    if (!number_as_wide(seed, &whole)) {
        return fail_at(r->err, n->place, "the seed is %s, and must be a whole number of 64 bits",
                       number_format(seed).text);
    }
    *out = (uint64_t)whole;
    return true;
}

static bool read_random(resolver *r, const node *map, job_buffer *b) {
    fields f;
    number pair[2];
    uint64_t seed = 0;
    if (b->type.fields != NULL) {
        return fail_at(r->err, map->place,
                       "structs cannot be random; give them their values in a kernel under "
                       "\"setup\", with #include <clrunner/random.h>");
    }
    if (!fields_read(map, GROUP_RANDOM, &f, r->err)
        || !read_two_numbers(r, f.at[f.alternative], key_spec_of(f.alternative)->expects, pair)
        || !read_seed(r, f.at[KEY_SEED], b->name, &seed)) {
        return false;
    }
    b->random = (job_random){f.alternative == KEY_NORMAL, pair[0], pair[1], seed};
    return check_distribution(r, f.at[f.alternative], b->type.scalar, &b->random);
}

/* The choice --------------------------------------------------------------------------------- */

static bool read_start(resolver *r, const fields *f, job_buffer *b) {
    bool is_scratch = false;
    if (!read_flag(f->at[KEY_SCRATCH], &is_scratch, r->err)) {
        return false;
    }
    if (f->alternative == KEY_COUNT) {
        b->start = is_scratch ? START_SCRATCH : START_ZEROS;
        return true;
    }
    const node *given = f->at[f->alternative];
    if (is_scratch) {
        return fail_at(r->err, given->place,
                       "a scratch buffer lives within one step, so it cannot have \"%s\"",
                       key_spec_of(f->alternative)->name);
    }
    b->start = (buffer_start)(START_FILL + f->alternative - KEY_BUFFER_FILL);
    switch (b->start) {
    case START_FILL: return read_fill(r, given, b);
    case START_VALUES: return read_values(r, given, b);
    case START_INIT: return read_init(r, given, b);
    case START_RANDOM: return read_random(r, given, b);
    case START_FILE: /* its layout has read the input */
    case START_ZEROS:
    case START_SCRATCH: break;
    }
    return true;
}

bool resolve_contents(resolver *r, uint32_t buffer) {
    job_buffer *b = &r->buffers[buffer];
    fields f;
    return (fields_read(node_value(r->written.at[KEY_BUFFERS], buffer), GROUP_BUFFER, &f, r->err)
            && read_start(r, &f, b))
           || fail_within(r->err, "buffer \"%s\"", b->name);
}
