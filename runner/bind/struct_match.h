/* Holds a buffer of structs to the struct that a kernel points to. */
#pragma once

#include "bind/signature.h"

/* Fails, with no place, unless the kernel would find each field where the buffer has it, and
 * nothing on the buffer's padding. What the compiler did not tell is not checked. */
MUST_USE bool struct_match(const declared_argument *declared, const job_buffer *buffer, error *err);
