#include "bind/type_probe.h"

#include "base/text.h"

#include <string.h>

#define PROBE_KERNEL "clrunner_probe"

/* `element` is 0 for a struct, and otherwise lanes * ELEMENT_CODE_BASE + scalar. */
typedef struct {
    uint32_t element;
    uint32_t size_bytes;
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
static const char *probe_text(declared_argument *const *asked, uint32_t count,
                              const program_source *source, arena *a) {
    text t = {.arena = a};
    text_printf(&t, "%s\n#line 1 \"<probe>\"\n", source->text);
    add_element_test(&t);
    text_add(&t, "__kernel void " PROBE_KERNEL "(__global uint *clrunner_answer) {\n");
    for (uint32_t i = 0; i < count; i++) {
        const declared_argument *argument = asked[i];
        text_printf(
            &t, "*clrunner_answer++ = CLRUNNER_ELEMENT(%s);\n*clrunner_answer++ = sizeof(%s);\n",
            argument->type_name, argument->kind == DECLARED_VALUE ? argument->type_name : "char");
    }
    text_add(&t, "}\n");
    return text_string(&t);
}

static bool run_probe(device *d, device_program *program, answer *answers, uint64_t size_bytes,
                      error *err) {
    const launch_range one_item = {
        .rank = 1, .has_local = true, .global = {1, 1, 1}, .local = {1, 1, 1}};
    device_kernel *kernel = NULL;
    device_memory *memory = NULL;
    return device_kernel_create(d, program, PROBE_KERNEL, &kernel, err)
           && device_allocate(d, size_bytes, false, &memory, err)
           && device_set_memory(kernel, 0, memory, err) && device_launch(d, kernel, &one_item, err)
           && device_read_later(d, memory, 0, size_bytes, answers, err) && device_drain(d, err);
}

static void take_answer(declared_argument *argument, answer given) {
    argument->is_struct = given.element == 0;
    if (!argument->is_struct) {
        argument->type = (element_type){(scalar_type)(given.element % ELEMENT_CODE_BASE),
                                        given.element / ELEMENT_CODE_BASE};
    }
    if (argument->kind == DECLARED_VALUE) {
        argument->size_bytes = given.size_bytes;
    }
}

bool type_probe_run(program_signatures *signatures, const program_source *source, device *d,
                    const logger *log, arena *a, error *err) {
    declared_argument **asked = NULL;
    uint32_t count = 0;
    for (uint32_t k = 0; k < signatures->count; k++) {
        for (uint32_t i = 0; i < signatures->kernels[k].facts.argument_count; i++) {
            if (is_worth_asking(&signatures->kernels[k].arguments[i])) {
                *ARENA_PUSH(a, asked, count) = &signatures->kernels[k].arguments[i];
            }
        }
    }
    if (count == 0) {
        return true;
    }
    device_program *program = NULL;
    const char *said = "";
    /* The user has seen the source's warnings, and the probe's are none of theirs. */
    const char *options = arena_printf(a, "%s -w", source->options);
    if (!device_build(d, probe_text(asked, count, source, a), options, &program, &said, err)) {
        if (err->kind != ERROR_INPUT) {
            return false;
        }
        log_warning(log, "this compiler does not say what the kernels' typedefs and structs are, "
                         "so arguments of such types need casts, and are not checked");
        log_detail(log, "the compiler said:\n%s", said);
        return true;
    }
    answer *answers = ARENA_ARRAY(a, answer, count);
    if (!run_probe(d, program, answers, count * sizeof *answers, err)) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        take_answer(asked[i], answers[i]);
    }
    return true;
}
