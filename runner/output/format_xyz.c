/* Extended XYZ: for each frame the count of particles, a line that names the columns and the step,
 * and a line for each particle. */
#include "base/checked.h"
#include "output/decimal.h"
#include "output/output_format.h"

#define PARTICLES_AT_ONCE 64
#define MOST_LANES 4
#define LINE_BYTES(lanes) (sizeof "X 0" + (lanes) * (1 + (uint64_t)DECIMAL_MAX_BYTES))
#define HEAD_BYTES 128

static uint64_t lanes_of(const output_spec *output) {
    return output->shape.rank > 0 ? output->shape.extent[output->shape.rank - 1] : 1;
}

static bool check(const output_spec *output, error *err) {
    return (lanes_of(output) >= 2 && lanes_of(output) <= MOST_LANES)
           || fail(err, ERROR_INPUT,
                   "positions need a last axis of 2, 3 or 4 values, as a buffer of float3 or one "
                   "of shape [n, 3] has, and this is %s; cut it with \"slice\", or choose another "
                   "format",
                   array_name((element_type){output->scalar, .lanes = 1}, &output->shape).text);
}

static uint64_t particles_of(const output_spec *output) {
    return shape_count(&output->shape) / lanes_of(output);
}

static uint64_t encoded_bytes(const output_spec *output, uint64_t frames) {
    uint64_t lines_bytes = capped_mul(particles_of(output), LINE_BYTES(lanes_of(output)));
    return capped_mul(frames, capped_add(lines_bytes, HEAD_BYTES));
}

/* X is the species that stands for no element. */
static char *put_particle(char *out, scalar_type scalar, uint64_t lanes,
                          const unsigned char *values, const decimal_powers *powers) {
    *out++ = 'X';
    for (uint64_t lane = 0; lane < lanes; lane++) {
        *out++ = ' ';
        out = decimal_put_number(out, scalar_load(scalar, values + lane * scalar_bytes(scalar)),
                                 powers);
    }
    return stpcpy(out, lanes == 2 ? " 0\n" : "\n");
}

static bool encode(const frame_part *frame, void *powers, FILE *out, error *err) {
    const output_spec *output = frame->output;
    uint64_t lanes = lanes_of(output), particles = particles_of(output);
    uint64_t each_bytes = lanes * scalar_bytes(output->scalar);
    fprintf(out, "%" PRIu64 "\nProperties=species:S:1:pos:R:3%s step=%" PRIu64 " pbc=\"F F F\"\n",
            particles, lanes == MOST_LANES ? ":w:R:1" : "", frame->step);
    for (uint64_t first = 0; first < particles; first += PARTICLES_AT_ONCE) {
        uint64_t count = min_u64(particles - first, PARTICLES_AT_ONCE);
        double room[PARTICLES_AT_ONCE * MOST_LANES];
        const unsigned char *values =
            frame_read(frame, first * each_bytes, count * each_bytes, room, err);
        if (values == NULL) {
            return false;
        }
        char text[PARTICLES_AT_ONCE * LINE_BYTES(MOST_LANES)];
        char *end = text;
        for (uint64_t i = 0; i < count; i++) {
            end = put_particle(end, output->scalar, lanes, values + i * each_bytes, powers);
        }
        fwrite(text, 1, (size_t)(end - text), out);
    }
    return true;
}

static uint64_t workspace_bytes(const output_spec *output) {
    (void)output;
    return sizeof(decimal_powers);
}

static void prepare(void *powers) {
    decimal_powers_compute(powers);
}

const output_format xyz_format = {
    .name = "xyz",
    .traits = FORMAT_NEEDS_WHOLE_FRAMES,
    .check = check,
    .stop = {"\n", 1}, /* an empty line where a count is due */
    .encode = encode,
    .encoded_bytes = encoded_bytes,
    .workspace_bytes = workspace_bytes,
    .prepare = prepare,
};
