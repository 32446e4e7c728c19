#include "bind/private_probe.h"

#include "source/scan.h"

#include <string.h>

/* The kernel is inlined behind a test that never holds, so its arrays lie in the probe's frame.
 * That reaches from the frame's address down to where a piece of unknown size is put. */
static void add_probe(text *t, const kernel_signature *kernel, uint32_t index) {
    text_printf(t,
                PROBE_KERNEL
                "%" PRIu32 PROBE_PARAMETERS " {\n"
                "clrunner_answer[%" PRIu32 "] = (ulong)__builtin_frame_address(0)\n"
                "- (ulong)__builtin_alloca(get_global_id(0) + 1);\nif (get_global_id(0)) %s(",
                index, index, kernel->name);
    for (uint32_t i = 0; i < kernel->facts.argument_count; i++) {
        const declared_argument *argument = &kernel->arguments[i];
        text_add(t, i > 0 ? ", " : "");
        if (argument->kind == DECLARED_VALUE) {
            text_printf(t, "*(volatile __global %s *)clrunner_answer", argument->type_name);
        } else {
            text_printf(t, "(__%s void *)clrunner_answer[%" PRIu32 "]",
                        argument->space == SPACE_CONSTANT ? "constant" : "global", index + 1 + i);
        }
    }
    text_add(t, ");\n}\n");
}

static bool is_worth_asking(const source_scan *scan, const kernel_signature *kernel) {
    for (uint32_t i = 0; i < kernel->facts.argument_count; i++) {
        if (kernel->arguments[i].kind != DECLARED_POINTER
            && kernel->arguments[i].kind != DECLARED_VALUE) {
            return false;
        }
    }
    return scan_kernel(scan, kernel->name).words[TRAIT_ARRAY] != NULL
           && !scan_observes_group(scan, kernel->name);
}

bool private_probe_run(const prober *p, program_signatures *signatures, error *err) {
    const device_facts *facts = device_facts_of(p->device);
    if (facts->kind != DEVICE_KIND_CPU || !device_is_pocl(facts)) {
        return true;
    }
    const source_scan *scan = scan_source(p->source->text, p->source->options, p->arena);
    kernel_signature **asked = NULL;
    uint32_t count = 0;
    text probes = {.arena = p->arena};
    for (uint32_t k = 0; k < signatures->count; k++) {
        if (is_worth_asking(scan, &signatures->kernels[k])) {
            add_probe(&probes, &signatures->kernels[k], count);
            *ARENA_PUSH(p->arena, asked, count) = &signatures->kernels[k];
        }
    }
    const void *answers = NULL;
    if (count > 0 && !probe_run(p, &probes, count, count * sizeof(uint64_t), &answers, err)) {
        return false;
    }
    for (uint32_t i = 0; answers != NULL && i < count; i++) {
        asked[i]->private_bytes = ((const uint64_t *)answers)[i];
    }
    return true;
}
