/* Grids inside .npy files, in the words of XDMF 2, as VTK's reader takes them. */
#pragma once

#include "base/text.h"
#include "model/output_spec.h"

/* Whether the output is an .npy file of two or three axes, beside any lanes, in a type that the
 * reader has. The others take only such outputs. */
bool xdmf_shows(const output_spec *output);

/* The points that the values lie on. Equal meshes have equal text. */
void xdmf_add_mesh(text *out, const output_spec *output);

/* One frame's values, which begin at this offset of NAME.npy. */
void xdmf_add_values(text *out, const output_spec *output, uint64_t offset_bytes);
