#include "bind/type_probe.h"

#include "bind/struct_layout.h"

#include <string.h>

/* `element` is 0 for a struct, and otherwise lanes * ELEMENT_CODE_BASE + scalar. */
typedef struct {
    uint64_t element;
    uint64_t size_bytes;
} answer;

enum { ELEMENT_CODE_BASE = 100 };

/* The name of an unnamed struct, or of a pointer to an array, cannot be written back. */
static bool is_worth_asking(const declared_argument *argument) {
    const char *name = argument->type_name;
    bool takes_any_buffer =
        strncmp(name, "struct ", strlen("struct ")) == 0 || strcmp(name, "void") == 0;
    return argument->is_struct && name[0] != '\0' && strpbrk(name, "()[]<>:/*?") == NULL
           && (argument->kind == DECLARED_VALUE
               || (argument->kind == DECLARED_POINTER && !takes_any_buffer));
}

/* The probe ---------------------------------------------------------------------------------- */

/* A source may well hold `#define float double`. */
static void add_scalar_test(text *t, scalar_type scalar, const char *extension) {
    static const uint32_t widths[] = {2, 3, 4, 8, 16};
    const char *name = scalar_name(scalar);
    text_printf(t, "#undef %s\n", name);
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        text_printf(t, "#undef %s%" PRIu32 "\n", name, widths[i]);
    }
    if (extension != NULL) {
        text_printf(t, "#ifndef %s\n#define CLRUNNER_IS_%s(T) %s\n#else\n", extension, name,
                    scalar == SCALAR_HALF ? "CLRUNNER_IS(T, half, 1, CLRUNNER_HALF)" : "0");
        text_printf(t, "#pragma OPENCL EXTENSION %s : enable\n", extension);
    }
    text_printf(t, "#define CLRUNNER_IS_%s(T) CLRUNNER_IS(T, %s, 1, %d)", name, name, scalar);
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        text_printf(t, " + CLRUNNER_IS(T, %s%" PRIu32 ", %" PRIu32 ", %d)", name, widths[i],
                    widths[i], scalar);
    }
    text_add(t, extension != NULL ? "\n#endif\n" : "\n");
}

static void add_element_test(text *t) {
    text_printf(t,
                "#define CLRUNNER_HALF %d\n#define CLRUNNER_IS(T, known, lanes, scalar) "
                "__builtin_types_compatible_p(T, known) * (lanes * %d + scalar)\n",
                SCALAR_HALF, ELEMENT_CODE_BASE);
    for (scalar_type s = 0; s < SCALAR_TYPE_COUNT; s++) {
        add_scalar_test(t, s,
                        s == SCALAR_HALF     ? "cl_khr_fp16"
                        : s == SCALAR_DOUBLE ? "cl_khr_fp64"
                                             : NULL);
    }
    text_printf(t, "#define CLRUNNER_ELEMENT(T) CLRUNNER_IS(T, signed char, 1, %d)", SCALAR_CHAR);
    for (scalar_type s = 0; s < SCALAR_TYPE_COUNT; s++) {
        text_printf(t, " + CLRUNNER_IS_%s(T)", scalar_name(s));
    }
    text_add(t, "\n");
}

/* What a pointer points to may have no size. */
static text probe_text(declared_argument *const *asked, uint32_t count, arena *a) {
    text t = {.arena = a};
    add_element_test(&t);
    text_add(&t, PROBE_KERNEL "0" PROBE_PARAMETERS " {\n");
    for (uint32_t i = 0; i < count; i++) {
        const declared_argument *argument = asked[i];
        text_printf(
            &t, "*clrunner_answer++ = CLRUNNER_ELEMENT(%s);\n*clrunner_answer++ = sizeof(%s);\n",
            argument->type_name, argument->kind == DECLARED_VALUE ? argument->type_name : "char");
    }
    text_add(&t, "}\n");
    return t;
}

static void take_answer(declared_argument *argument, answer given) {
    argument->is_struct = given.element == 0;
    if (!argument->is_struct) {
        argument->type = (element_type){(scalar_type)(given.element % ELEMENT_CODE_BASE),
                                        .lanes = (uint32_t)(given.element / ELEMENT_CODE_BASE)};
    }
    if (argument->kind == DECLARED_VALUE) {
        argument->size_bytes = given.size_bytes;
    }
}

bool type_probe_run(const prober *p, program_signatures *signatures, error *err) {
    declared_argument **asked = NULL;
    uint32_t count = 0;
    for (uint32_t k = 0; k < signatures->count; k++) {
        for (uint32_t i = 0; i < signatures->kernels[k].facts.argument_count; i++) {
            if (is_worth_asking(&signatures->kernels[k].arguments[i])) {
                *ARENA_PUSH(p->arena, asked, count) = &signatures->kernels[k].arguments[i];
            }
        }
    }
    if (count == 0) {
        return true;
    }
    text probe = probe_text(asked, count, p->arena);
    const void *answers = NULL;
    if (!probe_run(p, &probe, 1, count * sizeof(answer), &answers, err)) {
        return false;
    }
    if (answers == NULL) {
        log_warning(p->log,
                    "this compiler does not say what the kernels' typedefs and structs are, "
                    "so arguments of such types need casts, and are not checked");
        return true;
    }
    for (uint32_t i = 0; i < count; i++) {
        take_answer(asked[i], ((const answer *)answers)[i]);
    }
    return struct_layouts_learn(p, asked, count, err);
}
