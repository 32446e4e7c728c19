#include "fusion/teams.h"

#include "base/checked.h"
#include "base/units.h"

#include <string.h>

/* A driver may pack variables more tightly than in written order, or keep one in a register. Where
 * this does not make up for that, the generated kernel does not compile. */
#define VARIABLE_SLACK_BYTES 256

bool stage_is_team(const form_survey *s, const loop_stage *stage) {
    return stage->launches && scan_kernel(s->scan, stage->stage->kernel.name).words[TRAIT_GROUP];
}

const loop_stage *first_team(const form_survey *s) {
    for (uint32_t i = 0; i < s->fused_count; i++) {
        if (stage_is_team(s, s->fused[i])) {
            return s->fused[i];
        }
    }
    return NULL;
}

static const bound_kernel *kernel_of(const form_survey *s, const loop_stage *stage) {
    return &s->binding->kernels[stage->stage->id];
}

/* Local memory ------------------------------------------------------------------------------- */

uint64_t team_variable_bytes(const form_survey *s) {
    uint64_t most = 0;
    for (uint32_t i = 0; i < s->fused_count; i++) {
        if (stage_is_team(s, s->fused[i])) {
            most = max_u64(most, kernel_of(s, s->fused[i])->signature->facts.local_memory_bytes);
        }
    }
    return round_up(most + VARIABLE_SLACK_BYTES, ELEMENT_MAX_BYTES);
}

uint64_t team_argument_bytes(const bound_argument *argument) {
    uint64_t size_bytes = 0;
    error checked_by_binding;
    bool is_fixed = argument->declared->kind == DECLARED_LOCAL && argument->uses == 0;
    return is_fixed
                   && expr_eval_count(argument->fields[0].given.value, NULL, &size_bytes,
                                      &checked_by_binding)
               ? size_bytes
               : 0;
}

uint64_t team_argument_offset(const form_survey *s, const loop_stage *stage, uint32_t argument) {
    uint64_t offset_bytes = team_variable_bytes(s);
    for (uint32_t i = 0; i < argument; i++) {
        offset_bytes +=
            round_up(team_argument_bytes(&kernel_of(s, stage)->arguments[i]), ELEMENT_MAX_BYTES);
    }
    return offset_bytes;
}

static uint64_t stage_local_bytes(const form_survey *s, const loop_stage *stage) {
    return team_argument_offset(s, stage, kernel_of(s, stage)->signature->facts.argument_count);
}

uint64_t team_local_bytes(const form_survey *s) {
    uint64_t most = 0;
    for (uint32_t i = 0; i < s->fused_count; i++) {
        if (stage_is_team(s, s->fused[i])) {
            most = max_u64(most, stage_local_bytes(s, s->fused[i]));
        }
    }
    return most;
}

/* Obstacles ---------------------------------------------------------------------------------- */

static const char *memory_obstacle(const form_survey *s, const loop_stage *stage) {
    const bound_kernel *kernel = kernel_of(s, stage);
    const char *label = stage->stage->label;
    for (uint32_t i = 0; i < kernel->signature->facts.argument_count; i++) {
        const bound_argument *argument = &kernel->arguments[i];
        if (argument->declared->kind == DECLARED_LOCAL && argument->uses != 0) {
            return arena_printf(s->arena,
                                "argument %s of %s has a size that changes; give it the largest",
                                argument->declared->name, label);
        }
    }
    if (stage_local_bytes(s, stage) > s->device->local_memory_bytes) {
        return arena_printf(s->arena,
                            "%s would need %s bytes of local memory, and the device has %s", label,
                            format_count(stage_local_bytes(s, stage)).text,
                            format_count(s->device->local_memory_bytes).text);
    }
    return strstr(s->source->text, "__LINE__") || strstr(s->source->options, "__LINE__")
               ? arena_printf(s->arena, "the lines of %s would move, and the source has `__LINE__`",
                              label)
               : NULL;
}

const char *obstacle_to_team(const form_survey *s, const loop_stage *stage) {
    reach_words found = scan_kernel(s->scan, stage->stage->kernel.name);
    const launch_range *r = &stage->range;
    const loop_stage *first = first_team(s);
    const char *label = stage->stage->label;
    uint64_t groups = form_stage_items(stage) / (r->local[0] * r->local[1] * r->local[2]);
    if (found.words[TRAIT_SUBGROUP]) {
        return arena_printf(s->arena, "%s uses `%s`, and another kernel may get other sub-groups",
                            label, found.words[TRAIT_SUBGROUP]);
    }
    if (groups > 1) {
        return arena_printf(s->arena,
                            "%s uses `%s` in %s work-groups; it is fused only where its `local` "
                            "equals its `global`",
                            label, found.words[TRAIT_GROUP], format_count(groups).text);
    }
    if (first && memcmp(r->local, first->range.local, sizeof r->local) != 0) {
        return arena_printf(s->arena, "%s uses `%s` in a work-group of another shape than %s",
                            label, found.words[TRAIT_GROUP], first->stage->label);
    }
    return memory_obstacle(s, stage);
}
