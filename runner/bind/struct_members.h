/* The names of a struct's members, which no compiler tells, from the source's text. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *names; /* each followed by a space; "" where the text leaves a doubt */
    bool is_plain;     /* each member is certainly of one of OpenCL's own types */
} struct_members;

/* `type_name` is "particle" or "struct particle". */
struct_members struct_members_find(const char *source, const char *type_name, arena *a);
