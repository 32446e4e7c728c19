/* Which scalar lies where in a struct that a kernel takes. */
#pragma once

#include "bind/probe.h"
#include "bind/signature.h"

/* Sets the `layout` of those arguments, whose sizes are known, unless it cannot be certain. */
MUST_USE bool struct_layouts_learn(const prober *p, declared_argument *const *arguments,
                                   uint32_t count, error *err);

/* The same, with their sizes and members, for the structs that the kernels point to. */
MUST_USE bool struct_pointees_learn(const prober *p, program_signatures *signatures, error *err);

/* The layout of a struct that is pointed to may leave some bytes open. */
bool struct_layout_tells(const char *layout, uint32_t offset_bytes);

/* The type of the scalar that holds this byte, and where it starts. False for padding. */
MUST_USE bool struct_layout_find(const char *layout, uint32_t offset_bytes, scalar_type *type,
                                 uint32_t *start_bytes);
