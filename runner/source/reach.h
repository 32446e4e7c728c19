/* Which names of a kernel source use which, and so which of OpenCL C's words each can reach. */
#pragma once

#include "base/arena.h"

typedef enum {
    TRAIT_GROUP,      /* local memory, barriers, work-group built-ins and attributes */
    TRAIT_SHARING,    /* atomics, fences and `volatile`: work-items that talk to each other */
    TRAIT_PRINTING,   /* printf */
    TRAIT_HIDDEN,     /* token pasting, assembly and the like, which could be anything */
    TRAIT_POSITION,   /* get_global_id and its kin */
    TRAIT_LOOP,       /* so its time is not bounded by its length */
    TRAIT_STATEMENTS, /* of a macro: it holds braces or semicolons */
    TRAIT_ATOMIC,     /* an atomic operation */
    TRAIT_ORDERED,    /* one whose effect depends on which work-item comes first */
    TRAIT_ARRAY,      /* it may declare a large private array */
    TRAIT_SUBGROUP,   /* sub-groups, whose size the compiler chooses for each kernel */
    TRAIT_COUNT,
} trait;

typedef struct {
    const char *words[TRAIT_COUNT]; /* one that gives each trait, or NULL */
} reach_words;

typedef struct reach_link reach_link;

typedef struct reach_node {
    reach_words reach;
    bool defined;
    uint32_t mark; /* it is marked if this is its graph's `marking` */
    reach_link *uses, *users;
    struct reach_node *next_pending;
} reach_node;

/* A name may be both. */
typedef struct reach_name {
    const char *spelling;
    reach_node macro, function;
    struct reach_name *children[4];
} reach_name;

/* Starts as `{.arena = a, .marking = 1}`. */
typedef struct {
    arena *arena;
    reach_name *names;
    uint32_t marking; /* above 0; to raise it takes all marks off */
} reach_graph;

/* Whether it is a built-in word with TRAIT_POSITION. */
bool reach_is_position(const char *spelling);

/* A built-in word starts out with its traits, in `macro`. */
reach_name *reach_name_add(reach_graph *graph, const char *spelling);
reach_name *reach_name_find(const reach_graph *graph, const char *spelling);

/* Both keep every node's `reach` up to date. */
void reach_give(reach_node *node, trait given, const char *word);
void reach_connect(reach_graph *graph, reach_node *user, reach_node *used);

/* Marks the node and all that it uses. */
void reach_mark(const reach_graph *graph, reach_node *node);
