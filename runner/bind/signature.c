/* Each structure goes as it lies in memory, followed by what it points to. */
#include "bind/signature.h"

#include <string.h>

static void add_name(text *out, const char *name) {
    text_add_bytes(out, name, strlen(name) + 1);
}

void program_signatures_encode(const program_signatures *signatures, text *out) {
    text_add_bytes(out, signatures, sizeof *signatures);
    text_add_bytes(out, signatures->kernels, signatures->count * sizeof(kernel_signature));
    for (uint32_t k = 0; k < signatures->count; k++) {
        const kernel_signature *kernel = &signatures->kernels[k];
        add_name(out, kernel->name);
        text_add_bytes(out, kernel->arguments,
                       kernel->facts.argument_count * sizeof(declared_argument));
        for (uint32_t i = 0; i < kernel->facts.argument_count; i++) {
            add_name(out, kernel->arguments[i].name);
            add_name(out, kernel->arguments[i].type_name);
            add_name(out, kernel->arguments[i].layout);
            add_name(out, kernel->arguments[i].members);
        }
    }
}

static void *take_array(const char **at, uint64_t count, uint64_t item_bytes, arena *a) {
    void *items = memcpy(arena_alloc(a, count, item_bytes), *at, count * item_bytes);
    *at += count * item_bytes;
    return items;
}

static const char *take_name(const char **at) {
    const char *name = *at;
    *at += strlen(name) + 1;
    return name;
}

program_signatures program_signatures_decode(const char *encoded, arena *a) {
    program_signatures *all = take_array(&encoded, 1, sizeof *all, a);
    all->kernels = take_array(&encoded, all->count, sizeof(kernel_signature), a);
    for (kernel_signature *kernel = all->kernels; kernel < all->kernels + all->count; kernel++) {
        kernel->name = take_name(&encoded);
        kernel->arguments =
            take_array(&encoded, kernel->facts.argument_count, sizeof(declared_argument), a);
        for (uint32_t i = 0; i < kernel->facts.argument_count; i++) {
            kernel->arguments[i].name = take_name(&encoded);
            kernel->arguments[i].type_name = take_name(&encoded);
            kernel->arguments[i].layout = take_name(&encoded);
            kernel->arguments[i].members = take_name(&encoded);
        }
    }
    return *all;
}
