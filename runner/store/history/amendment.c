#include "store/history/amendment.h"

#include "base/name_table.h"

#include <string.h>

#define ADDED "added "
#define OUTPUT "output \""
#define PARAM "param \""

static bool begins(const identity_part *part, const char *words) {
    return strncmp(part->name, words, strlen(words)) == 0;
}

static void add(identity *to, identity_part part, arena *a) {
    *ARENA_PUSH(a, to->parts, to->count) = part;
}

static digest digest_without(const identity *id, bool without_outputs) {
    digest sum = {0};
    for (identity_part *part = id->parts; part < id->parts + id->count; part++) {
        if (!begins(part, ADDED) && !(without_outputs && begins(part, OUTPUT))) {
            sum = digest_sum(sum, identity_digest(&(identity){part, 1}));
        }
    }
    return sum;
}

digest claim_identity(const claim *c) {
    return digest_without(&c->identity, false);
}

digest claim_origin(const claim *c) {
    return digest_without(&c->identity, true);
}

/* An added output's is the one that it has in its job. */
static const char *plain_name(const identity_part *part) {
    return part->name + (begins(part, ADDED) ? strlen(ADDED) : 0);
}

static name_table names_of(const identity *id, arena *a) {
    name_table names = {.arena = a};
    for (uint32_t i = 0; i < id->count; i++) {
        name_table_add(&names, plain_name(&id->parts[i]), i);
    }
    return names;
}

static identity shared_parts(const identity *id, const name_table *others, bool params_may_differ,
                             arena *a) {
    identity shared = {0};
    for (uint32_t i = 0; i < id->count; i++) {
        identity_part part = {plain_name(&id->parts[i]), id->parts[i].value};
        bool may_be_alone = begins(&part, OUTPUT) || (params_may_differ && begins(&part, PARAM));
        if (!may_be_alone || name_table_find(others, part.name) != NO_INDEX) {
            add(&shared, part, a);
        }
    }
    return shared;
}

/* Params may come and go with the outputs that read them. Every other part holds the values that it
 * reads, and would differ. */
claim_comparison claim_compare(const claim *stored, const identity *wanted, arena *a) {
    const identity *before = &stored->identity;
    name_table old_names = names_of(before, a), new_names = names_of(wanted, a);
    claim_comparison out = {0};
    for (const identity_part *part = wanted->parts; part < wanted->parts + wanted->count; part++) {
        uint32_t old = name_table_find(&old_names, part->name);
        if (begins(part, OUTPUT) && (old == NO_INDEX || begins(&before->parts[old], ADDED))) {
            add(&out.late, *part, a);
        }
    }
    bool lists_differ = out.late.count > 0;
    for (const identity_part *part = before->parts; part < before->parts + before->count; part++) {
        lists_differ |=
            begins(part, ADDED)
            || (begins(part, OUTPUT) && name_table_find(&new_names, part->name) == NO_INDEX);
    }
    out.before.identity = shared_parts(before, &new_names, lists_differ, a);
    out.now = shared_parts(wanted, &old_names, lists_differ, a);
    return out;
}

bool claim_agrees(const claim_comparison *compared, bool but_for_outputs) {
    return digest_equal(digest_without(&compared->before.identity, but_for_outputs),
                        digest_without(&compared->now, but_for_outputs));
}

const output_spec *claim_find_output(const claim *c, const char *name) {
    return output_list_find((output_list){c->outputs, c->output_count}, name);
}

bool claim_amend(claim *c, const claim *wanted, arena *a) {
    claim old = *c;
    *c = (claim){.source = old.source};
    bool has_changed = false;
    for (uint32_t i = 0; i < old.output_count; i++) {
        const output_spec *now = claim_find_output(wanted, old.outputs[i].name);
        output_spec *kept = ARENA_PUSH(a, c->outputs, c->output_count);
        *kept = old.outputs[i];
        kept->lists_steps |= now != NULL && now->lists_steps;
        has_changed |= kept->lists_steps != old.outputs[i].lists_steps;
    }
    for (uint32_t i = 0; i < wanted->output_count; i++) {
        if (claim_find_output(&old, wanted->outputs[i].name) == NULL) {
            *ARENA_PUSH(a, c->outputs, c->output_count) = wanted->outputs[i];
        }
    }
    for (uint32_t i = 0; i < old.identity.count; i++) {
        add(&c->identity, old.identity.parts[i], a);
    }
    name_table names = names_of(&old.identity, a);
    for (uint32_t i = 0; i < wanted->identity.count; i++) {
        const identity_part *part = &wanted->identity.parts[i];
        if (begins(part, OUTPUT) && name_table_find(&names, part->name) == NO_INDEX) {
            add(&c->identity, (identity_part){arena_printf(a, ADDED "%s", part->name), part->value},
                a);
            has_changed = true;
        }
    }
    return has_changed;
}
