#include "fusion/rewrite.h"

#include "fusion/local_variables.h"

#include <string.h>

/* PoCL links its built-ins after the passes that could prove max(x - 1, 0) to be x - 1 inside a
 * row, and so load neighbours as whole vectors. Here they are defined in time. */
static const char prelude[] =
    "#define clr_inline __attribute__((always_inline))\n"
    "typedef struct {\n"
    "    int clr_x, clr_y, clr_z, clr_nx, clr_ny, clr_nz, clr_ox, clr_oy, clr_oz, clr_rank;\n"
    "} clr_item;\n"
    /* Drivers disagree on what lies beyond the third axis, so each gives its own answer. */
    "#define clr_axes(name, x, y, z) static clr_inline size_t clr_axis_##name(clr_item at, uint "
    "axis) "
    "{ return axis == 0 ? at.x : axis == 1 ? at.y : axis == 2 ? at.z : get_global_##name(axis); }\n"
    "clr_axes(id, clr_x, clr_y, clr_z)\n"
    "clr_axes(size, clr_nx, clr_ny, clr_nz)\n"
    "clr_axes(offset, clr_ox, clr_oy, clr_oz)\n"
    "#define clr_get_global_id(a) clr_axis_id(clr_at, a)\n"
    "#define clr_get_global_size(a) clr_axis_size(clr_at, a)\n"
    "#define clr_get_global_offset(a) clr_axis_offset(clr_at, a)\n"
    "#define clr_get_work_dim() ((uint)clr_at.clr_rank)\n"
    "#define clr_get_global_linear_id() (((size_t)(clr_at.clr_z - clr_at.clr_oz) * clr_at.clr_ny "
    "+ (clr_at.clr_y - clr_at.clr_oy)) * clr_at.clr_nx + (clr_at.clr_x - clr_at.clr_ox))\n"
    "#define clr_used 0\n"
    "#define clr_dropped(x, y, z)\n"
    "#ifdef POCL_DEVICE_ADDRESS_BITS\n"
    /* Through a function, an id is seen to be an int too late to tell u[i] from u[n + i]. */
    "#undef clr_get_global_id\n"
    "#define clr_get_global_id(a) (__builtin_constant_p(a) && (uint)(a) < 3 ? (size_t)((a) == 0 ? "
    "clr_at.clr_x : (a) == 1 ? clr_at.clr_y : clr_at.clr_z) : clr_axis_id(clr_at, a))\n"
    "#define clr_builtin __attribute__((overloadable, always_inline))\n"
    "clr_builtin int min(int a, int b) { return a < b ? a : b; }\n"
    "clr_builtin int max(int a, int b) { return a > b ? a : b; }\n"
    "clr_builtin int clamp(int a, int low, int high) { return min(max(a, low), high); }\n"
    "#endif\n"
    "#line 1\n";

typedef struct {
    const source_scan *scan;
    lexer lexer;
    text *out;
    const char *copied;                /* the source up to here has been dealt with */
    const scanned_function *with_room; /* the last kernel that has gained that argument */
    local_variables variables;
} rewriter;

bool rewrite_takes_item(const source_scan *scan, const char *function) {
    const reach_words *found = scan_function(scan, function);
    return found && found->words[TRAIT_POSITION];
}

bool rewrite_takes_room(const source_scan *scan, const char *kernel) {
    const reach_words *found = scan_function(scan, kernel);
    return found && found->words[TRAIT_GROUP];
}

static void insert_at(rewriter *r, const char *at, const char *words) {
    text_add_bytes(r->out, r->copied, (size_t)(at - r->copied));
    text_add(r->out, words);
    r->copied = at;
}

/* What lies between tokens stays, and with it the number of every line. */
static void replace(rewriter *r, token t, const char *words) {
    insert_at(r, t.start, words);
    r->copied = t.start + t.length;
}

/* Adds a first argument, or its declaration, if a list of them follows. */
static void add_item(rewriter *r, const char *words) {
    lexer ahead = r->lexer;
    token open = lexer_next(&ahead);
    token first = lexer_next(&ahead);
    if (!token_is(open, "(")) {
        return;
    }
    bool only_void = token_is(first, "void") && token_is(lexer_next(&ahead), ")");
    insert_at(r, open.start + open.length, words);
    if (only_void) {
        replace(r, first, "");
    } else if (!token_is(first, ")")) {
        text_add(r->out, ", ");
    }
}

static void rewrite_name(rewriter *r, token t, const scanned_function *inside) {
    char name[256];
    token_spell(t, name, sizeof name);
    bool declares = inside && t.start == inside->name_start;
    if (declares) {
        insert_at(r, t.start, " clr_inline ");
    }
    bool takes_item = rewrite_takes_item(r->scan, name);
    if (declares && inside == r->with_room) {
        add_item(r,
                 takes_item ? "local uchar *clr_room, clr_item clr_at" : "local uchar *clr_room");
    } else if (takes_item) {
        add_item(r, declares ? "clr_item clr_at" : "clr_at");
    } else if (token_is_among(t, " reqd_work_group_size work_group_size_hint ")) {
        replace(r, t, "clr_dropped"); /* no function may have these attributes */
    } else if (reach_is_position(name)) {
        insert_at(r, t.start, "clr_");
    } else if (inside && !t.in_directive && (token_is(t, "kernel") || token_is(t, "__kernel"))) {
        replace(r, t, "static");
        r->with_room = rewrite_takes_room(r->scan, inside->name) ? inside : NULL;
    }
}

static void rewrite_local_variables(rewriter *r, token t, lexer before) {
    text behind = {.arena = r->out->arena};
    const char *in_front = local_variables_follow(&r->variables, t, before, &behind);
    if (*in_front) {
        insert_at(r, t.start, in_front);
    }
    if (behind.length > 0) {
        insert_at(r, t.start + t.length, text_string(&behind));
    }
}

void rewrite_source(const source_scan *scan, const char *source, text *out) {
    uint32_t count = 0, next = 0;
    const scanned_function *functions = scan_functions(scan, &count);
    rewriter r = {scan, lexer_start(source, strlen(source)), out, source,
                  .variables = {.endings = {.arena = out->arena}}};
    text_add(out, prelude);
    lexer before = r.lexer;
    for (token t; (t = lexer_next(&r.lexer)).kind != TOKEN_END; before = r.lexer) {
        while (next < count && functions[next].end <= t.start) {
            next++;
        }
        const scanned_function *inside =
            next < count && functions[next].start <= t.start ? &functions[next] : NULL;
        bool in_directive = t.in_directive || t.kind >= TOKEN_DIRECTIVE;
        if (inside && inside == r.with_room && !in_directive) {
            rewrite_local_variables(&r, t, before);
        }
        if (inside && !in_directive && !scan_is_called(scan, inside->name)) {
            replace(&r, t, "");
        } else if (t.kind == TOKEN_NAME) {
            rewrite_name(&r, t, inside);
        }
    }
    insert_at(&r, r.lexer.end, "\n");
}
