#include "program/signature.h"

#include "program/type_probe.h"

#include <string.h>

/* PoCL renames OpenCL's functions with macros, and so any kernel or argument that is called
 * `step` or `length`. */
static const char *written_name(const program_source *source, const char *reported, arena *a) {
    static const char prefix[] = "_cl_";
    bool is_renamed = strncmp(reported, prefix, strlen(prefix)) == 0
                      && !program_source_mentions(source, reported);
    return arena_string(a, reported + (is_renamed ? strlen(prefix) : 0));
}

/* Drivers give a pointer's type with a star, and some with spaces around it. */
static const char *bare_type_name(const char *spelt, arena *a, bool *is_pointer) {
    size_t length = strlen(spelt);
    *is_pointer = length > 0 && spelt[length - 1] == '*';
    length -= *is_pointer;
    while (length > 0 && spelt[length - 1] == ' ') {
        length--;
    }
    char *name = arena_copy(a, spelt, length);
    for (char *at = name; *at != '\0'; at++) {
        if ((unsigned char)*at < ' ') {
            *at = '?';
        }
    }
    return name;
}

/* Images and pipes lie in global memory, yet are no pointers. */
static declared_kind kind_of(const device_argument_facts *facts, bool is_pointer) {
    if (is_pointer) {
        return facts->space == SPACE_LOCAL ? DECLARED_LOCAL : DECLARED_POINTER;
    }
    bool is_handle = facts->space != SPACE_PRIVATE || strcmp(facts->type_name, "sampler_t") == 0
                     || strcmp(facts->type_name, "queue_t") == 0;
    return is_handle ? DECLARED_UNSUPPORTED : DECLARED_VALUE;
}

/* A type that is not one of OpenCL's own stands as a struct until it has been probed. */
static declared_argument declare(const program_source *source, const device_argument_facts *facts,
                                 arena *a) {
    bool is_pointer = false;
    declared_argument declared = {
        .name = written_name(source, facts->name, a),
        .type_name = bare_type_name(facts->type_name, a, &is_pointer),
        .space = facts->space,
        .is_const = facts->is_const,
    };
    declared.kind = kind_of(facts, is_pointer);
    declared.is_struct = !element_from_name(declared.type_name, &declared.type);
    if (declared.is_struct) {
        declared.type = (element_type){SCALAR_UCHAR, 1};
    } else if (declared.kind == DECLARED_VALUE) {
        declared.size_bytes = element_bytes(declared.type);
    }
    return declared;
}

static bool learn_kernel(const program_source *source, device *d, device_program *program, arena *a,
                         kernel_signature *signature, type_questions *questions, error *err) {
    device_kernel *kernel = NULL;
    if (!device_kernel_create(d, program, signature->driver_name, &kernel, err)
        || !device_kernel_describe(d, kernel, &signature->facts, err)) {
        return false;
    }
    uint32_t count = signature->facts.argument_count;
    declared_argument *arguments = ARENA_ARRAY(a, declared_argument, count);
    signature->arguments = arguments;
    for (uint32_t i = 0; i < count; i++) {
        device_argument_facts facts;
        if (!device_argument_describe(d, kernel, i, &facts, err)) {
            return false;
        }
        arguments[i] = declare(source, &facts, a);
        type_questions_add(questions, &arguments[i], a);
    }
    return true;
}

bool program_signatures_learn(const program_source *source, device *d, const logger *log, arena *a,
                              program_signatures *out, error *err) {
    *out = (program_signatures){0};
    if (source->text[0] == '\0') {
        return true;
    }
    device_program *program = NULL;
    const char *names = NULL;
    if (!program_source_build(source, d, log, &program, err)
        || !device_kernel_names(d, program, &names, err)) {
        return false;
    }
    kernel_signature *kernels = NULL;
    type_questions questions = {0};
    while (*names != '\0') {
        size_t length = strcspn(names, ";");
        kernel_signature *signature = ARENA_PUSH(a, kernels, out->count);
        signature->driver_name = arena_copy(a, names, length);
        signature->name = written_name(source, signature->driver_name, a);
        if (!learn_kernel(source, d, program, a, signature, &questions, err)) {
            return false;
        }
        names += length + strspn(names + length, ";");
    }
    out->kernels = kernels;
    return type_questions_answer(&questions, source, d, log, a, err);
}
