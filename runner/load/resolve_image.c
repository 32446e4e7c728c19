/* `image` on a buffer, and `{sampler: …}` as an argument. */
#include "load/resolver.h"

#include "load/settings.h"

static bool read_kind(resolver *r, const node *n, job_buffer *b) {
    bool is_image = false;
    uint32_t word = word_index("normalized integer", n->text);
    if (word == NO_INDEX && !word_as_flag(n->text, &is_image)) {
        return fail_at(r->err, n->place, "\"image\" is \"%.80s\", and must be %s", n->text,
                       key_spec_of(KEY_IMAGE)->expects);
    }
    b->image = word != NO_INDEX ? (image_kind)(IMAGE_NORMALIZED + word)
               : is_image       ? IMAGE_AS_USED
                                : IMAGE_NONE;
    return true;
}

static bool check_image(resolver *r, const job_buffer *b, source_place place) {
    scalar_type scalar = b->type.scalar;
    const char *rule = NULL;
    if (b->shape.rank < 2 || b->shape.rank > 3) {
        rule = "an image has the shape [height, width] or [depth, height, width]";
    } else if (b->count == 0) {
        rule = "an image needs at least one pixel";
    } else if (b->type.fields != NULL || b->type.lanes > 4 || scalar_bytes(scalar) > 4) {
        rule = "a pixel has one to four numbers of at most 32 bits, as a uchar4 or a float has";
    } else if (b->image == IMAGE_NORMALIZED && !scalar_can_be_normalized(scalar)) {
        rule = "only integers of 8 or 16 bits can be normalized; write image: true";
    } else if (b->image == IMAGE_INTEGER && scalar_is_real(scalar)) {
        rule = "its pixels are no integers; write image: true";
    }
    return rule == NULL
           || fail_at(r->err, place, "it is %s, and %s", array_name(b->type, &b->shape).text, rule);
}

bool resolve_image(resolver *r, uint32_t buffer) {
    job_buffer *b = &r->buffers[buffer];
    const node *n = node_find(node_value(r->written.at[KEY_BUFFERS], buffer), "image");
    return n == NULL
           || (read_kind(r, n, b) && (b->image == IMAGE_NONE || check_image(r, b, n->place)))
           || fail_within(r->err, "buffer \"%s\"", b->name);
}

bool resolve_sampler(resolver *r, const node *map, sampler_spec *out) {
    fields f;
    if (!fields_read(map, GROUP_SAMPLER, &f, r->err)
        || !read_flag(f.at[KEY_NORMALIZED], &out->is_normalized, r->err)) {
        return false;
    }
    out->is_linear = fields_choice(&f, KEY_FILTER) == 1;
    out->address = (sampler_address)fields_choice(&f, KEY_ADDRESS);
    bool repeats = out->address == ADDRESS_REPEAT || out->address == ADDRESS_MIRRORED_REPEAT;
    return !repeats || out->is_normalized
           || fail_at(r->err, f.at[KEY_ADDRESS]->place,
                      "OpenCL repeats an image only at coordinates that run from 0 to 1; add "
                      "normalized: true");
}
