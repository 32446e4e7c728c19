/* Which scalar lies where in a struct that is passed by value. */
#pragma once

#include "bind/probe.h"
#include "bind/signature.h"

/* Sets the `layout` of those arguments, whose sizes are known, unless it cannot be certain. */
MUST_USE bool struct_layouts_learn(const prober *p, declared_argument *const *arguments,
                                   uint32_t count, error *err);

/* The type of the scalar that holds this byte, and where it starts. False for padding. */
MUST_USE bool struct_layout_find(const char *layout, uint32_t offset_bytes, scalar_type *type,
                                 uint32_t *start_bytes);
