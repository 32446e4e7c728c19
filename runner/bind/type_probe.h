/* What a typedef or a struct really is. Drivers give only its name, and accept a value of any size
 * for it, so a kernel that is appended to the source asks the compiler. */
#pragma once

#include "bind/signature.h"

/* `(type_questions){0}` has none. */
typedef struct {
    declared_argument **arguments;
    uint32_t count;
} type_questions;

/* Notes the argument, if there is something to ask about it. */
void type_questions_add(type_questions *questions, declared_argument *argument, arena *a);

/* Sets `is_struct`, `type` and `size_bytes` of each noted argument. With none, builds nothing.
 * A type that the compiler cannot be asked about stays a struct of size 0. */
MUST_USE bool type_questions_answer(const type_questions *questions, const program_source *source,
                                    device *d, const logger *log, arena *a, error *err);
