#include "source/reach.h"

#include "base/hash.h"

#include <fnmatch.h>
#include <string.h>

struct reach_link {
    reach_node *node;
    reach_link *next;
};

#define ATOMIC_VERBS "add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor"

/* Shell patterns, in the extended form. */
static const char *const trait_patterns[TRAIT_COUNT] = {
    [TRAIT_GROUP] = "@(local|__local|barrier|wait_group_events|get_local_*|get_group_id|"
                    "get_num_groups|get_enqueued_*|*work_group_*|*sub_group*)",
    [TRAIT_SHARING] = "@(volatile|?(read_|write_)mem_fence|__sync_*|__*atomic_*|"
                      "atom?(ic)_@(" ATOMIC_VERBS ")|atomic_@(fetch_|load|store|exchange|compare_|"
                      "flag|init|work_item_fence)*)",
    [TRAIT_PRINTING] = "printf",
    [TRAIT_HIDDEN] = "@(asm|__asm|__asm__|__COUNTER__|enqueue_kernel|__nvvm_*|__spirv_*|_cl_*|"
                     "__builtin_@(amdgcn|ptx|IB)_*|_@(local|group)_id_?)",
    [TRAIT_POSITION] = "get_@(global_id|global_size|global_offset|global_linear_id|work_dim)",
    [TRAIT_LOOP] = "@(for|while|goto)",
    [TRAIT_ATOMIC] = "@(atom?(ic)_@(" ATOMIC_VERBS ")|atomic_fetch_*)",
    [TRAIT_ORDERED] = "@(atom?(ic)_?(cmp)xchg|atomic_@(exchange|compare_|flag_test)*)",
    [TRAIT_SUBGROUP] = "*sub_group*",
};

/* No built-in word is longer, and matching a pattern takes more than linear time. */
#define LONGEST_WORD 64

static bool has_trait(const char *spelling, trait t) {
    return trait_patterns[t] && strlen(spelling) <= LONGEST_WORD
           && fnmatch(trait_patterns[t], spelling, FNM_EXTMATCH) == 0;
}

bool reach_is_position(const char *spelling) {
    /* Each name of a source is asked about, and the pattern is slow to say no. */
    return strncmp(spelling, "get_", strlen("get_")) == 0 && has_trait(spelling, TRAIT_POSITION);
}

/* The names form a trie over their hashes, two bits a level. */
static reach_name *const *slot_of(const reach_graph *graph, const char *spelling) {
    reach_name *const *slot = &graph->names;
    uint64_t hash = digest_of(spelling, strlen(spelling)).low;
    for (; *slot && strcmp((*slot)->spelling, spelling) != 0; hash >>= 2) {
        slot = &(*slot)->children[hash & 3];
    }
    return slot;
}

reach_name *reach_name_find(const reach_graph *graph, const char *spelling) {
    return *slot_of(graph, spelling);
}

reach_name *reach_name_add(reach_graph *graph, const char *spelling) {
    reach_name **slot = (reach_name **)slot_of(graph, spelling);
    if (!*slot) {
        *slot = ARENA_NEW(graph->arena, reach_name);
        (*slot)->spelling = arena_string(graph->arena, spelling);
        for (trait t = 0; t < TRAIT_COUNT; t++) {
            (*slot)->macro.reach.words[t] = has_trait(spelling, t) ? (*slot)->spelling : NULL;
        }
    }
    return *slot;
}

void reach_give(reach_node *node, trait given, const char *word) {
    if (node->reach.words[given]) {
        return;
    }
    node->reach.words[given] = word;
    node->next_pending = NULL;
    for (reach_node *pending = node; pending;) {
        const reach_link *link = pending->users;
        pending = pending->next_pending;
        for (; link; link = link->next) {
            if (!link->node->reach.words[given]) {
                link->node->reach.words[given] = word;
                link->node->next_pending = pending;
                pending = link->node;
            }
        }
    }
}

static void add_link(reach_graph *graph, reach_link **list, reach_node *node) {
    reach_link *link = ARENA_NEW(graph->arena, reach_link);
    *link = (reach_link){node, *list};
    *list = link;
}

void reach_connect(reach_graph *graph, reach_node *user, reach_node *used) {
    if (used->users && used->users->node == user) {
        return;
    }
    add_link(graph, &user->uses, used);
    add_link(graph, &used->users, user);
    for (trait t = 0; t < TRAIT_COUNT; t++) {
        if (used->reach.words[t]) {
            reach_give(user, t, used->reach.words[t]);
        }
    }
}

void reach_mark(const reach_graph *graph, reach_node *node) {
    node->mark = graph->marking;
    node->next_pending = NULL;
    for (reach_node *pending = node; pending;) {
        const reach_link *link = pending->uses;
        pending = pending->next_pending;
        for (; link; link = link->next) {
            if (link->node->mark != graph->marking) {
                link->node->mark = graph->marking;
                link->node->next_pending = pending;
                pending = link->node;
            }
        }
    }
}
