/* Signatures as a string: a line for each kernel, then one for each of its arguments. A line is
 * numbers and names with a space between; a type's name, which may hold spaces, comes last. */
#include "base/text.h"
#include "bind/signature.h"

#include <stdlib.h>
#include <string.h>

const char *program_signatures_encode(const program_signatures *signatures, arena *a) {
    text t = {.arena = a};
    text_printf(&t, "%" PRIu32 "\n", signatures->count);
    for (uint32_t k = 0; k < signatures->count; k++) {
        const kernel_signature *kernel = &signatures->kernels[k];
        const device_kernel_facts *f = &kernel->facts;
        text_printf(
            &t, "%" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n",
            f->argument_count, f->max_group_items, f->required_group[0], f->required_group[1],
            f->required_group[2], f->local_memory_bytes, kernel->name);
        for (uint32_t i = 0; i < f->argument_count; i++) {
            const declared_argument *d = &kernel->arguments[i];
            text_printf(&t, "%d %d %d %d %d %" PRIu32 " %" PRIu64 " %s %s\n", d->kind, d->space,
                        d->is_const, d->is_struct, d->type.scalar, d->type.lanes, d->size_bytes,
                        d->name, d->type_name);
        }
    }
    return text_string(&t);
}

/* Reading is lenient, and gives only values in range; writing them again shows any difference. */
static uint64_t take_number(const char **at, uint64_t most) {
    char *end = NULL;
    uint64_t value = strtoull(*at, &end, 10);
    *at = end + (*end != '\0');
    return min_u64(value, most);
}

static const char *take_name(const char **at, const char *ends, arena *a) {
    size_t length = strcspn(*at, ends);
    const char *name = arena_copy(a, *at, length);
    *at += length + ((*at)[length] != '\0');
    return name;
}

/* Each of the lines that are counted takes a byte at least. */
static uint32_t take_count(const char **at) {
    uint64_t count = take_number(at, UINT32_MAX);
    return (uint32_t)strnlen(*at, count);
}

static void take_argument(const char **at, arena *a, declared_argument *d) {
    d->kind = (declared_kind)take_number(at, DECLARED_UNSUPPORTED);
    d->space = (address_space)take_number(at, SPACE_LOCAL);
    d->is_const = take_number(at, 1) != 0;
    d->is_struct = take_number(at, 1) != 0;
    d->type.scalar = (scalar_type)take_number(at, SCALAR_TYPE_COUNT - 1);
    d->type.lanes = (uint32_t)max_u64(take_number(at, 16), 1);
    d->size_bytes = take_number(at, UINT64_MAX);
    d->name = take_name(at, " ", a);
    d->type_name = take_name(at, "\n", a);
}

static void take_kernel(const char **at, arena *a, kernel_signature *kernel) {
    device_kernel_facts *f = &kernel->facts;
    f->argument_count = take_count(at);
    f->max_group_items = take_number(at, UINT64_MAX);
    for (int axis = 0; axis < 3; axis++) {
        f->required_group[axis] = take_number(at, UINT64_MAX);
    }
    f->local_memory_bytes = take_number(at, UINT64_MAX);
    kernel->name = take_name(at, "\n", a);
    declared_argument *arguments = ARENA_ARRAY(a, declared_argument, f->argument_count);
    for (uint32_t i = 0; i < f->argument_count; i++) {
        take_argument(at, a, &arguments[i]);
    }
    kernel->arguments = arguments;
}

bool program_signatures_decode(const char *encoded, arena *a, program_signatures *out) {
    const char *at = encoded;
    uint32_t count = take_count(&at);
    kernel_signature *kernels = ARENA_ARRAY(a, kernel_signature, count);
    for (uint32_t k = 0; k < count; k++) {
        take_kernel(&at, a, &kernels[k]);
    }
    *out = (program_signatures){kernels, count};
    return strcmp(program_signatures_encode(out, a), encoded) == 0;
}
