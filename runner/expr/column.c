/* Common operations on values of moderate size have loops of their own, which vectorise. Each may
 * decline, and leaves its operands as they were; `operation.apply` then takes the values in turn.
 */
#include "expr/column.h"

#include "base/vectorised.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Integers of this many bits, the sign aside, are exact as doubles; and so is their floored
 * quotient. */
#define EXACT_BITS 52
/* And these can be added, negated and divided within 64 bits. */
#define SAFE_BITS 62

#define EACH(i) for (size_t i = 0; (i) < count; (i)++)
#define GIVE(expression)                                                                           \
    do {                                                                                           \
        EACH(i) {                                                                                  \
            out[i] = (expression);                                                                 \
        }                                                                                          \
        return true;                                                                               \
    } while (0)

/* An operator's name as something to switch on. */
#define SYMBOL(first, second) ((first) << 8 | (second))

static int symbol_of(const operation *op) {
    return op->binds == BINDS_NOTHING ? 0 : SYMBOL(op->name[0], op->name[1]);
}

static bool is_named(const operation *op, const char *name) {
    return strcmp(op->name, name) == 0;
}

/* The analyser loses track of which values a loop has written. */
/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign) */

/* Kinds -------------------------------------------------------------------------------------- */

static column_kind kind_of_number(number n) {
    return n.is_large ? COLUMN_MIXED : n.is_real ? COLUMN_REALS : COLUMN_INTEGERS;
}

static column_kind kind_of_values(const column *c) {
    return c->kind == COLUMN_SAME ? kind_of_number(c->value) : c->kind;
}

static void put(column *mixed, size_t i, number n) {
    mixed->integers[i] = n.integer;
    mixed->is_real[i] = n.is_real;
    mixed->is_large[i] = n.is_large;
}

/* Gives each value a place of its own. `kind` is that of the values, or mixed. */
static void spread(column *c, size_t count, column_kind kind) {
    number first = column_get(c, 0);
    if (c->kind == COLUMN_SAME) {
        EACH(i) {
            c->integers[i] = first.integer;
        }
    }
    if (kind == COLUMN_MIXED && c->kind != COLUMN_MIXED) {
        memset(c->is_real, first.is_real, count);
        memset(c->is_large, first.is_large, count);
    }
    c->kind = kind;
}

/* All lie in [-2^bits, 2^bits). */
static int bits_of(const int64_t *a, size_t count) {
    int64_t seen = 0;
    EACH(i) {
        seen |= a[i] ^ a[i] >> 63;
    }
    return seen == 0 ? 0 : 64 - __builtin_clzll((uint64_t)seen);
}

/* Of a column that is not mixed. */
static const int64_t *as_integers(const column *c, size_t count, int64_t *room) {
    if (c->kind != COLUMN_SAME) {
        return c->integers;
    }
    int64_t value = c->value.integer;
    EACH(i) {
        room[i] = value;
    }
    return room;
}

/* NULL if an integer might be rounded. */
static const double *as_reals(const column *c, size_t count, double *restrict room) {
    bool is_exact = true;
    if (c->kind == COLUMN_SAME) {
        double value = number_as_real(c->value);
        is_exact = c->value.is_real || fabs(value) < (double)(INT64_C(1) << EXACT_BITS);
        EACH(i) {
            room[i] = value;
        }
    } else if (c->kind == COLUMN_INTEGERS) {
        is_exact = bits_of(c->integers, count) <= EXACT_BITS;
        EACH(i) {
            room[i] = (double)c->integers[i];
        }
    } else if (c->kind == COLUMN_MIXED) {
        int64_t whole[COLUMN_LENGTH];
        EACH(i) {
            whole[i] = c->integers[i] & ((int64_t)c->is_real[i] - 1);
            room[i] = c->is_real[i] ? c->reals[i] : (double)whole[i];
        }
        is_exact = bits_of(whole, count) <= EXACT_BITS && !memchr(c->is_large, true, count);
    }
    return !is_exact ? NULL : c->kind == COLUMN_REALS ? c->reals : room;
}

static bool are_within(const double *a, size_t count, double most) {
    int64_t outside = 0;
    EACH(i) {
        outside |= !(fabs(a[i]) <= most);
    }
    return !outside;
}

#define COMPARISONS                                                                                \
    case SYMBOL('=', '='): GIVE(a[i] == b[i]);                                                     \
    case SYMBOL('!', '='): GIVE(a[i] != b[i]);                                                     \
    case SYMBOL('<', 0): GIVE(a[i] < b[i]);                                                        \
    case SYMBOL('<', '='): GIVE(a[i] <= b[i]);                                                     \
    case SYMBOL('>', 0): GIVE(a[i] > b[i]);                                                        \
    case SYMBOL('>', '='): GIVE(a[i] >= b[i])

/* Integers ----------------------------------------------------------------------------------- */

static bool floor_quotients(const int64_t *a, const int64_t *b, size_t count, int bits,
                            int64_t *restrict out) {
    int64_t zeros = 0, others = 0;
    EACH(i) {
        zeros |= b[i] == 0;
        others |= b[i] ^ b[0];
    }
    if (zeros) {
        return false;
    }
    if (!others && b[0] > 0 && (b[0] & (b[0] - 1)) == 0) {
        int by = __builtin_ctzll((uint64_t)b[0]);
        GIVE(a[i] >> by);
    }
    if (bits <= EXACT_BITS) {
        GIVE((int64_t)floor((double)a[i] / (double)b[i]));
    }
    GIVE(a[i] / b[i] - (a[i] % b[i] != 0 && (a[i] ^ b[i]) < 0));
}

static bool remainders(const int64_t *a, const int64_t *b, size_t count, int64_t *restrict out) {
    GIVE(a[i] - out[i] * b[i]);
}

static bool powers(const int64_t *a, size_t count, int64_t exponent, int64_t *restrict out) {
    memcpy(out, a, count * sizeof *a);
    for (; exponent > 1; exponent--) {
        EACH(i) {
            out[i] *= a[i];
        }
    }
    return true;
}

static bool integer_function(const operation *op, const int64_t *a, const int64_t *b, size_t count,
                             int64_t *restrict out) {
    if (is_named(op, "min")) {
        GIVE(a[i] > b[i] ? b[i] : a[i]);
    }
    if (is_named(op, "max")) {
        GIVE(a[i] < b[i] ? b[i] : a[i]);
    }
    if (is_named(op, "abs")) {
        GIVE(a[i] < 0 ? -a[i] : a[i]);
    }
    return false;
}

static bool integers_to_integers(const operation *op, const column *x, size_t count,
                                 int64_t *restrict out) {
    int64_t rooms[2][COLUMN_LENGTH];
    const int64_t *a = as_integers(x, count, rooms[0]);
    const int64_t *b = op->arity == 2 ? as_integers(x + 1, count, rooms[1]) : a;
    bool is_fixed = op->arity == 2 && x[1].kind == COLUMN_SAME;
    int a_bits = bits_of(a, count), b_bits = bits_of(b, is_fixed ? 1 : count);
    int bits = a_bits > b_bits ? a_bits : b_bits;
    int64_t small = is_fixed && b[0] > 0 && b[0] < SAFE_BITS ? b[0] : 0;
    if (bits >= SAFE_BITS) {
        return false;
    }
    switch (symbol_of(op)) {
    case SYMBOL('+', 0): GIVE(a[i] + b[i]);
    case SYMBOL('-', 0): GIVE((op->arity == 2 ? a[i] : 0) - b[i]);
    case SYMBOL('&', 0): GIVE(a[i] & b[i]);
    case SYMBOL('|', 0): GIVE(a[i] | b[i]);
    case SYMBOL('^', 0): GIVE(a[i] ^ b[i]);
    case SYMBOL('~', 0): GIVE(~a[i]);
    case SYMBOL('n', 'o'): GIVE(a[i] == 0);
    case SYMBOL('/', '/'): return floor_quotients(a, b, count, bits, out);
    case SYMBOL('%', 0):
        return floor_quotients(a, b, count, bits, out) && remainders(a, b, count, out);
    case SYMBOL('*', '*'):
        return small > 0 && a_bits * small <= SAFE_BITS && powers(a, count, small, out);
    case SYMBOL('*', 0):
        if (a_bits + b_bits <= SAFE_BITS) {
            GIVE(a[i] * b[i]);
        }
        return false;
    case SYMBOL('<', '<'):
        if (small > 0 && a_bits + small <= SAFE_BITS) {
            GIVE((int64_t)((uint64_t)a[i] << small));
        }
        return false;
    case SYMBOL('>', '>'):
        if (small > 0) {
            GIVE(a[i] >> small);
        }
        return false;
        COMPARISONS;
    default: return integer_function(op, a, b, count, out);
    }
}

/* Reals -------------------------------------------------------------------------------------- */

static bool reals_to_integers(const operation *op, const double *a, const double *b, size_t count,
                              int64_t *restrict out) {
    switch (symbol_of(op)) {
        COMPARISONS;
    case 0: break;
    default: return false;
    }
    bool floors = is_named(op, "floor"), ceils = is_named(op, "ceil");
    if (!(floors || ceils || is_named(op, "round"))
        || !are_within(a, count, (double)(INT64_C(1) << SAFE_BITS))) {
        return false;
    }
    GIVE((int64_t)(floors ? floor(a[i]) : ceils ? ceil(a[i]) : nearbyint(a[i])));
}

/* These give a real whatever they take. Where a value is not finite, there may be a problem. */
static bool to_unchecked_reals(const operation *op, const double *a, const double *b, size_t count,
                               double *restrict out) {
    static const struct {
        const char *name;
        double (*of)(double);
    } functions[] = {{"exp", exp}, {"log", log}, {"sin", sin}, {"cos", cos}, {"tanh", tanh}};
    if (symbol_of(op) == SYMBOL('/', 0)) {
        GIVE(a[i] / b[i]);
    }
    if (is_named(op, "sqrt")) {
        GIVE(sqrt(a[i]));
    }
    for (size_t k = 0; op->binds == BINDS_NOTHING && k < COUNT_OF(functions); k++) {
        if (is_named(op, functions[k].name)) {
            GIVE(functions[k].of(a[i]));
        }
    }
    return false;
}

/* These give a real if they take one. */
static bool reals_to_reals(const operation *op, const double *a, const double *b, size_t count,
                           double *restrict out) {
    switch (symbol_of(op)) {
    case SYMBOL('+', 0): GIVE(a[i] + b[i]);
    case SYMBOL('*', 0): GIVE(a[i] * b[i]);
    case SYMBOL('-', 0): GIVE(op->arity == 2 ? a[i] - b[i] : -a[i]);
    default: break;
    }
    if (is_named(op, "abs")) {
        GIVE(fabs(a[i]));
    }
    return false;
}

/* `min` and `max` give one of their operands, of whichever kind that is. */
static void choose(bool takes_least, column *x, const double *a, const double *b, size_t count) {
    size_t changes = 0;
    EACH(i) {
        changes += takes_least ? a[i] > b[i] : a[i] < b[i];
    }
    if (changes == count) {
        x[0] = x[1];
    }
    if (changes == 0 || changes == count) {
        return;
    }
    column_part taken = {0};
    EACH(i) {
        taken.at[taken.count] = (uint16_t)i;
        taken.count += takes_least ? a[i] > b[i] : a[i] < b[i];
    }
    column chosen;
    column_gather(&chosen, x + 1, &taken);
    column_scatter(x, (uint32_t)count, &chosen, &taken);
}

/* Operations --------------------------------------------------------------------------------- */

static bool give(column *x, column_kind kind, const void *values, size_t count) {
    x->kind = kind;
    memcpy(x->integers, values, count * sizeof *x->integers);
    return true;
}

VECTORISED static bool apply_quickly(const operation *op, column *x, size_t count) {
    int64_t integers[COLUMN_LENGTH];
    double reals[COLUMN_LENGTH], rooms[2][COLUMN_LENGTH];
    column_kind first = kind_of_values(x), last = kind_of_values(x + op->arity - 1);
    if (first == COLUMN_INTEGERS && last == COLUMN_INTEGERS
        && integers_to_integers(op, x, count, integers)) {
        return give(x, COLUMN_INTEGERS, integers, count);
    }
    const double *a = as_reals(x, count, rooms[0]);
    const double *b = op->arity == 2 ? as_reals(x + 1, count, rooms[1]) : a;
    if (!a || !b) {
        return false;
    }
    if (op->variadic) {
        choose(is_named(op, "min"), x, a, b, count);
        return true;
    }
    if (((first == COLUMN_REALS || last == COLUMN_REALS) && reals_to_reals(op, a, b, count, reals))
        || (to_unchecked_reals(op, a, b, count, reals) && are_within(reals, count, DBL_MAX))) {
        return give(x, COLUMN_REALS, reals, count);
    }
    return reals_to_integers(op, a, b, count, integers)
           && give(x, COLUMN_INTEGERS, integers, count);
}

static bool apply_in_turn(const operation *op, column *x, size_t count) {
    uint32_t kinds = 0;
    EACH(i) {
        number operands[] = {column_get(x, (uint32_t)i),
                             column_get(x + op->arity - 1, (uint32_t)i)};
        if (op->apply(operands) != NULL) {
            return false;
        }
        put(x, i, operands[0]);
        kinds |= 1U << kind_of_number(operands[0]);
    }
    x->kind = kinds & (kinds - 1) ? COLUMN_MIXED : (column_kind)__builtin_ctz(kinds);
    return true;
}

bool column_apply(const operation *op, column *x, uint32_t count) {
    const column *last = x + op->arity - 1;
    if (x->kind != COLUMN_SAME || last->kind != COLUMN_SAME) {
        return apply_quickly(op, x, count) || apply_in_turn(op, x, count);
    }
    number operands[] = {x->value, last->value};
    bool ok = op->apply(operands) == NULL;
    x->value = operands[0];
    return ok;
}

/* Parts -------------------------------------------------------------------------------------- */

VECTORISED static uint32_t find_true(const column *c, size_t count, bool *restrict is_true) {
    uint32_t found = 0;
    EACH(i) {
        is_true[i] = c->kind == COLUMN_INTEGERS ? c->integers[i] != 0
                                                : number_is_true(column_get(c, (uint32_t)i));
        found += is_true[i];
    }
    return found;
}

void column_split(const column *c, uint32_t count, column_part parts[2]) {
    bool is_true[COLUMN_LENGTH];
    parts[1].count =
        c->kind == COLUMN_SAME ? count * number_is_true(c->value) : find_true(c, count, is_true);
    parts[0].count = count - parts[1].count;
    for (size_t i = 0, trues = 0; parts[0].count > 0 && parts[1].count > 0 && i < count; i++) {
        parts[0].at[i - trues] = parts[1].at[trues] = (uint16_t)i;
        trues += is_true[i];
    }
}

void column_gather(column *to, const column *from, const column_part *part) {
    size_t count = from->kind == COLUMN_SAME ? 0 : part->count;
    to->kind = from->kind;
    to->value = from->value;
    EACH(i) {
        to->integers[i] = from->integers[part->at[i]];
    }
    for (size_t i = 0; from->kind == COLUMN_MIXED && i < count; i++) {
        to->is_real[i] = from->is_real[part->at[i]];
        to->is_large[i] = from->is_large[part->at[i]];
    }
}

void column_scatter(column *to, uint32_t count, const column *from, const column_part *part) {
    column_kind kind = kind_of_values(from);
    if (part->count == 0) {
        return;
    }
    if (part->count == count) {
        column_gather(to, from, part);
        return;
    }
    spread(to, count, kind == kind_of_values(to) ? kind : COLUMN_MIXED);
    for (uint32_t i = 0; i < part->count; i++) {
        put(to, part->at[i], column_get(from, i));
    }
}

/* Storing ------------------------------------------------------------------------------------ */

#define STORE_AS(c_type, values)                                                                   \
    EACH(i) {                                                                                      \
        c_type value = (c_type)(values)[i];                                                        \
        memcpy((char *)out + i * stride_bytes, &value, sizeof value);                              \
    }
/* Apart, so that the compiler knows the usual stride. */
#define STORE(c_type, values)                                                                      \
    if (stride_bytes == sizeof(c_type)) {                                                          \
        STORE_AS(c_type, values)                                                                   \
    } else {                                                                                       \
        STORE_AS(c_type, values)                                                                   \
    }

VECTORISED static void store_bits(const int64_t *bits, size_t count, size_t size_bytes,
                                  void *restrict out, size_t stride_bytes) {
    switch (size_bytes) {
    case 1: STORE(uint8_t, bits) break;
    case 2: STORE(uint16_t, bits) break;
    case 4: STORE(uint32_t, bits) break;
    default: STORE(uint64_t, bits) break;
    }
}

void column_store_bits(const int64_t *bits, uint32_t count, size_t size_bytes, void *out,
                       size_t stride_bytes) {
    store_bits(bits, count, size_bytes, out, stride_bytes);
}

VECTORISED static bool store_quickly(const column *c, size_t count, scalar_type type,
                                     void *restrict out, size_t stride_bytes) {
    if (type == SCALAR_FLOAT || type == SCALAR_DOUBLE) {
        double room[COLUMN_LENGTH];
        const double *reals = as_reals(c, count, room);
        if (reals && type == SCALAR_DOUBLE) {
            STORE(double, reals)
        } else if (reals && are_within(reals, count, FLT_MAX)) {
            STORE(float, reals)
        } else {
            return false;
        }
        return true;
    }
    if (scalar_is_real(type) || kind_of_values(c) != COLUMN_INTEGERS) {
        return false;
    }
    int64_t room[COLUMN_LENGTH], signs = 0;
    const int64_t *integers = as_integers(c, count, room);
    EACH(i) {
        signs |= integers[i];
    }
    store_bits(integers, count, scalar_bytes(type), out, stride_bytes);
    return bits_of(integers, count) <= (int)(8 * scalar_bytes(type) - scalar_is_signed(type))
           && (signs >= 0 || scalar_is_signed(type));
}

bool column_store(const column *c, uint32_t count, scalar_type type, void *out,
                  size_t stride_bytes) {
    for (uint32_t i = store_quickly(c, count, type, out, stride_bytes) ? count : 0; i < count;
         i++) {
        if (!scalar_store(type, column_get(c, i), (char *)out + i * stride_bytes)) {
            return false;
        }
    }
    return true;
}

/* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */
