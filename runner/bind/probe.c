#include "bind/probe.h"

bool probe_run(const prober *p, const text *appended, uint32_t kernel_count, uint64_t size_bytes,
               const void **out, error *err) {
    const launch_range one_item = {
        .rank = 1, .has_local = true, .global = {1, 1, 1}, .local = {1, 1, 1}};
    device *d = p->device;
    const char *whole = arena_printf(p->arena, "%s\n#line 1 \"<probe>\"\n%s", p->source->text,
                                     text_string(appended));
    /* The user has seen the source's warnings, and the probe's are none of theirs. */
    const char *options = arena_printf(p->arena, "%s -w", p->source->options);
    device_program *program = NULL;
    const char *said = "";
    *out = NULL;
    if (!device_build(d, whole, options, &program, &said, err)) {
        log_detail(p->log, "of a kernel that asks about types and sizes, the compiler said:\n%s",
                   said);
        return err->kind == ERROR_INPUT;
    }
    device_memory *memory = NULL;
    bool ok = device_allocate(d, size_bytes, false, &memory, err);
    for (uint32_t i = 0; ok && i < kernel_count; i++) {
        device_kernel *kernel = NULL;
        ok = device_kernel_create(d, program, arena_printf(p->arena, "clrunner_probe_%" PRIu32, i),
                                  &kernel, err)
             && device_set_memory(kernel, 0, memory, err)
             && device_launch(d, kernel, &one_item, err);
    }
    void *answer = arena_alloc(p->arena, size_bytes, 1);
    *out = answer;
    return ok && device_read_later(d, memory, 0, size_bytes, answer, err) && device_drain(d, err);
}
