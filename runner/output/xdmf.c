#include "output/xdmf.h"

#include "output/output_format.h"

/* The reader has no half and no ulong. */
static const char *const NUMBER_TYPES[SCALAR_TYPE_COUNT] = {
    [SCALAR_CHAR] = "Char",     [SCALAR_UCHAR] = "UChar", [SCALAR_SHORT] = "Short",
    [SCALAR_USHORT] = "UShort", [SCALAR_INT] = "Int",     [SCALAR_UINT] = "UInt",
    [SCALAR_LONG] = "Int",      [SCALAR_FLOAT] = "Float", [SCALAR_DOUBLE] = "Float"};

static uint32_t grid_rank(const output_spec *output) {
    uint32_t rank = output->meaning.axes != NULL ? output->shape.rank : 0;
    return rank - (rank > 0 && output->meaning.axes[rank - 1].is_lanes);
}

bool xdmf_shows(const output_spec *output) {
    uint32_t rank = grid_rank(output);
    return output->format == &npy_format && (rank == 2 || rank == 3) && output->frame_bytes > 0
           && output->fields == NULL && NUMBER_TYPES[output->scalar] != NULL;
}

/* A plane is a block of depth 1: the reader would stand a 2DCoRectMesh on its side. */
static void add_extents(text *out, const output_spec *output) {
    uint32_t rank = grid_rank(output);
    text_add(out, rank == 2 ? "1" : "");
    for (uint32_t axis = 0; axis < rank; axis++) {
        text_printf(out, "%s%" PRIu64, rank == 2 || axis > 0 ? " " : "",
                    output->shape.extent[axis]);
    }
}

static void add_lengths(text *out, const output_spec *output, bool is_spacing) {
    uint32_t rank = grid_rank(output);
    text_add(out, "<DataItem Format=\"XML\" Precision=\"8\" Dimensions=\"3\">");
    text_add(out, rank == 3 ? "" : is_spacing ? " 1" : " 0");
    for (const axis_meaning *axis = output->meaning.axes; axis < output->meaning.axes + rank;
         axis++) {
        text_printf(out, " %s",
                    number_format(real_number(is_spacing ? axis->spacing : axis->origin)).text);
    }
    text_add(out, " </DataItem>");
}

void xdmf_add_mesh(text *out, const output_spec *output) {
    text_add(out, "<Topology TopologyType=\"3DCoRectMesh\" Dimensions=\"");
    add_extents(out, output);
    text_add(out, "\"/><Geometry GeometryType=\"ORIGIN_DXDYDZ\">");
    add_lengths(out, output, false);
    add_lengths(out, output, true);
    text_add(out, "</Geometry>\n");
}

static void add_escaped(text *out, const char *name) {
    for (; *name != '\0'; name++) {
        if (strchr("&<>\"", *name) != NULL) {
            text_printf(out, "&#%d;", *name);
        } else {
            text_add_bytes(out, name, 1);
        }
    }
}

void xdmf_add_values(text *out, const output_spec *output, uint64_t offset_bytes) {
    uint32_t rank = grid_rank(output);
    uint64_t lanes = rank < output->shape.rank ? output->shape.extent[rank] : 1;
    text_add(out, "<Attribute Name=\"");
    add_escaped(out, output->name);
    text_printf(
        out,
        "\" AttributeType=\"%s\" Center=\"Node\"><DataItem Format=\"Binary\" Endian=\"Little\" "
        "NumberType=\"%s\" Precision=\"%" PRIu32 "\" Seek=\"%" PRIu64 "\" Dimensions=\"",
        lanes > 1 ? "Vector" : "Scalar", NUMBER_TYPES[output->scalar], scalar_bytes(output->scalar),
        offset_bytes);
    add_extents(out, output);
    if (lanes > 1) {
        text_printf(out, " %" PRIu64, lanes);
    }
    text_add(out, "\">./"); /* the reader would drop a name's leading space */
    add_escaped(out, output->name);
    text_add(out, ".npy</DataItem></Attribute>\n");
}
