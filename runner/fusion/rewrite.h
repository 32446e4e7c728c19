/* Turns kernels into functions that a generated kernel can call for any item it likes. */
#pragma once

#include "base/text.h"
#include "source/scan.h"

/* Appends the scanned source with only the functions that `scan_mark_calls` has marked, each to be
 * inlined and none of them a kernel. Those that reach get_global_id or its kin gain a first
 * argument, which those built-ins then read:
 *
 *     (clr_item){x, y, z, size_x, size_y, size_z, offset_x, offset_y, offset_z, rank}
 *
 * A kernel that can see its work-group gains `local uchar *clr_room` before that one, for its
 * local variables. The program must then begin with a definition of clr_variable_bytes.
 *
 * Where macros defeat the rewriting, the result does not compile; it never means something else.
 * Names that begin with clr_ are reserved. */
void rewrite_source(const source_scan *scan, const char *source, text *out);

/* Whether the function gains the item, and whether the kernel gains the room. */
bool rewrite_takes_item(const source_scan *scan, const char *function);
bool rewrite_takes_room(const source_scan *scan, const char *kernel);
