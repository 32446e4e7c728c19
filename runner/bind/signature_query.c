#include "bind/signature_query.h"

#include "bind/private_probe.h"
#include "bind/struct_layout.h"
#include "bind/type_probe.h"

#include <string.h>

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

/* 0 for any other type. A driver may put the access before the name. */
static uint32_t image_rank_of(const char *type_name) {
    const char *space = strrchr(type_name, ' ');
    const char *name = space != NULL ? space + 1 : type_name;
    return strcmp(name, "image2d_t") == 0 ? 2 : strcmp(name, "image3d_t") == 0 ? 3 : 0;
}

/* Images and pipes lie in global memory, yet are no pointers. */
static declared_kind kind_of(const device_argument_facts *facts, bool is_pointer) {
    if (is_pointer) {
        return facts->space == SPACE_LOCAL ? DECLARED_LOCAL : DECLARED_POINTER;
    }
    if (image_rank_of(facts->type_name) > 0) {
        return DECLARED_IMAGE;
    }
    if (strcmp(facts->type_name, "sampler_t") == 0) {
        return DECLARED_SAMPLER;
    }
    bool is_handle = facts->space != SPACE_PRIVATE || strcmp(facts->type_name, "queue_t") == 0;
    return is_handle ? DECLARED_UNSUPPORTED : DECLARED_VALUE;
}

/* A type that is not one of OpenCL's own stands as a struct until it has been probed. */
static declared_argument declare(const device_argument_facts *facts, arena *a) {
    bool is_pointer = false;
    declared_argument declared = {
        .name = arena_string(a, facts->name),
        .type_name = bare_type_name(facts->type_name, a, &is_pointer),
        .layout = "",
        .members = "",
        .space = facts->space,
        .is_const = facts->is_const,
        .image_rank = image_rank_of(facts->type_name),
    };
    declared.kind = kind_of(facts, is_pointer);
    declared.is_struct = !element_from_name(declared.type_name, &declared.type);
    if (declared.is_struct) {
        declared.type = (element_type){SCALAR_UCHAR, .lanes = 1};
    } else if (declared.kind == DECLARED_VALUE) {
        declared.size_bytes = element_bytes(declared.type);
    }
    return declared;
}

static bool learn_kernel(device *d, device_program *program, arena *a, kernel_signature *signature,
                         error *err) {
    device_kernel *kernel = NULL;
    if (!device_kernel_create(d, program, signature->name, &kernel, err)
        || !device_kernel_describe(d, kernel, &signature->facts, err)) {
        return false;
    }
    uint32_t count = signature->facts.argument_count;
    signature->arguments = ARENA_ARRAY(a, declared_argument, count);
    for (uint32_t i = 0; i < count; i++) {
        device_argument_facts facts;
        if (!device_argument_describe(d, kernel, i, &facts, err)) {
            return false;
        }
        signature->arguments[i] = declare(&facts, a);
    }
    return true;
}

static bool learn_program(const program_source *source, device *d, const logger *log, arena *a,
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
    while (*names != '\0') {
        size_t length = strcspn(names, ";");
        kernel_signature *signature = ARENA_PUSH(a, out->kernels, out->count);
        signature->name = arena_copy(a, names, length);
        if (!learn_kernel(d, program, a, signature, err)) {
            return false;
        }
        names += length + strspn(names + length, ";");
    }
    const prober p = {source, d, log, a};
    return type_probe_run(&p, out, err) && private_probe_run(&p, out, err);
}

bool program_signatures_learn(const job *j, const program_source *source, device *d,
                              const logger *log, arena *a, program_signatures *out, error *err) {
    *out = (program_signatures){.image_formats = device_image_formats(d)};
    for (uint32_t program = 0; program <= source->program_count; program++) {
        program_signatures one;
        const prober p = {program_source_of(source, program), d, log, a};
        if (!learn_program(p.source, d, log, a, &one, err)
            || (job_has_structs(j) && !struct_pointees_learn(&p, &one, err))) {
            return false;
        }
        for (uint32_t i = 0; i < one.count; i++) {
            one.kernels[i].program = program;
            *ARENA_PUSH(a, out->kernels, out->count) = one.kernels[i];
        }
    }
    return true;
}
