/* Images and samplers. An image's bytes are copied and filled as a buffer's are: a run of pixels is
 * a few boxes, and all else passes through the relay, a small buffer. */
#include "device/opencl.h"

#include "base/checked.h"

/* Formats ------------------------------------------------------------------------------------ */

/* By scalar type, then by `is_normalized`; 0 where there is none. */
static const cl_channel_type CHANNEL_TYPES[SCALAR_TYPE_COUNT][2] = {
    [SCALAR_CHAR] = {CL_SIGNED_INT8, CL_SNORM_INT8},
    [SCALAR_UCHAR] = {CL_UNSIGNED_INT8, CL_UNORM_INT8},
    [SCALAR_SHORT] = {CL_SIGNED_INT16, CL_SNORM_INT16},
    [SCALAR_USHORT] = {CL_UNSIGNED_INT16, CL_UNORM_INT16},
    [SCALAR_INT] = {CL_SIGNED_INT32},
    [SCALAR_UINT] = {CL_UNSIGNED_INT32},
    [SCALAR_HALF] = {CL_HALF_FLOAT},
    [SCALAR_FLOAT] = {CL_FLOAT},
};
static const cl_channel_order CHANNEL_ORDERS[] = {[1] = CL_R, [2] = CL_RG, [4] = CL_RGBA};

static cl_mem_object_type object_type(uint32_t rank) {
    return rank == 2 ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_IMAGE3D;
}

static void note_format(cl_image_format format, uint64_t sets[2]) {
    for (uint32_t channels = 1; channels <= 4; channels *= 2) {
        for (uint32_t i = 0; i < 2 * SCALAR_TYPE_COUNT; i++) {
            if (format.image_channel_order == CHANNEL_ORDERS[channels]
                && format.image_channel_data_type == CHANNEL_TYPES[i / 2][i % 2]) {
                sets[i % 2] |= IMAGE_FORMAT_BIT(i / 2, channels);
            }
        }
    }
}

image_formats device_image_formats(device *d) {
    image_formats all = {0};
    for (uint32_t rank = 2; d->facts.has_images && rank <= 3; rank++) {
        cl_image_format listed[512];
        cl_uint count = 0;
        clGetSupportedImageFormats(d->context, CL_MEM_READ_WRITE, object_type(rank),
                                   COUNT_OF(listed), listed, &count);
        for (cl_uint i = 0; i < count && i < COUNT_OF(listed); i++) {
            note_format(listed[i], all.sets[rank - 2]);
        }
    }
    return all;
}

/* Making them -------------------------------------------------------------------------------- */

bool device_allocate_image(device *d, const image_spec *spec, device_memory **out, error *err) {
    if (d->relay == NULL
        && !(device_allocate(d, IMAGE_RELAY_BYTES, false, &d->relay, err)
             && device_fill(d, d->relay, NULL, 0, IMAGE_RELAY_BYTES, err))) {
        return false;
    }
    cl_image_format format = {CHANNEL_ORDERS[element_stored_lanes(spec->type)],
                              CHANNEL_TYPES[spec->type.scalar][spec->is_normalized]};
    cl_image_desc layout = {.image_type = object_type(spec->rank),
                            .image_width = spec->extent[0],
                            .image_height = spec->extent[1],
                            .image_depth = spec->rank == 3 ? spec->extent[2] : 0};
    cl_int code = CL_SUCCESS;
    cl_mem image = clCreateImage(d->context, CL_MEM_READ_WRITE, &format, &layout, NULL, &code);
    if (!device_check(d, code, "creating an image", err)) {
        return false;
    }
    *ARENA_PUSH(d->arena, d->memories, d->memory_count) = image;
    *ARENA_PUSH(d->arena, d->images, d->image_count) =
        (listed_image){image, *spec, element_bytes(spec->type)};
    *out = (device_memory *)image;
    return true;
}

bool device_set_sampler(device *d, device_kernel *kernel, uint32_t index, sampler_spec spec,
                        error *err) {
    static const cl_addressing_mode modes[] = {
        [ADDRESS_CLAMP] = CL_ADDRESS_CLAMP,
        [ADDRESS_CLAMP_TO_EDGE] = CL_ADDRESS_CLAMP_TO_EDGE,
        [ADDRESS_REPEAT] = CL_ADDRESS_REPEAT,
        [ADDRESS_MIRRORED_REPEAT] = CL_ADDRESS_MIRRORED_REPEAT,
        [ADDRESS_NONE] = CL_ADDRESS_NONE,
    };
    cl_sampler *sampler = &d->samplers[4 * spec.address + 2U * spec.is_linear + spec.is_normalized];
    cl_int code = CL_SUCCESS;
    if (*sampler == NULL) {
        *sampler = clCreateSampler(d->context, spec.is_normalized, modes[spec.address],
                                   spec.is_linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, &code);
    }
    return device_check(d, code, "clCreateSampler", err)
           && device_set_value(kernel, index, sampler, sizeof(cl_sampler), err);
}

const listed_image *image_listed(const device *d, const device_memory *memory) {
    for (uint32_t i = 0; i < d->image_count; i++) {
        if (d->images[i].handle == (const void *)memory) {
            return &d->images[i];
        }
    }
    return NULL;
}

/* Commands ----------------------------------------------------------------------------------- */

typedef struct {
    size_t origin[3], region[3];
} box;

/* The largest that begins at a pixel, and holds at most `count` that follow each other. */
static box box_at(const image_spec *spec, uint64_t pixel, uint64_t count) {
    box b = {.region = {1, 1, 1}};
    bool is_whole = true; /* along the axes so far */
    for (int axis = 0; axis < 3; axis++) {
        uint64_t extent = spec->extent[axis];
        b.origin[axis] = pixel % extent;
        b.region[axis] = is_whole ? clamp_u64(count, 1, extent - b.origin[axis]) : 1;
        is_whole = is_whole && b.region[axis] == extent;
        pixel /= extent;
        count /= extent;
    }
    return b;
}

typedef enum { INTO_IMAGE, OUT_OF_IMAGE } direction;

/* `other` is a buffer, or an image just like this one that takes the same pixels. */
static bool copy_pixels(device *d, const listed_image *image, uint64_t offset_bytes, direction way,
                        device_memory *other, uint64_t other_offset, uint64_t size_bytes,
                        error *err) {
    bool is_image = image_listed(d, other) != NULL;
    for (uint64_t done = 0; done < size_bytes;) {
        box b = box_at(&image->spec, (offset_bytes + done) / image->pixel_bytes,
                       (size_bytes - done) / image->pixel_bytes);
        cl_int code =
            is_image ? clEnqueueCopyImage(d->commands, image->handle, (cl_mem)other, b.origin,
                                          b.origin, b.region, 0, NULL, NULL)
            : way == INTO_IMAGE
                ? clEnqueueCopyBufferToImage(d->commands, (cl_mem)other, image->handle,
                                             other_offset + done, b.origin, b.region, 0, NULL, NULL)
                : clEnqueueCopyImageToBuffer(d->commands, image->handle, (cl_mem)other, b.origin,
                                             b.region, other_offset + done, 0, NULL, NULL);
        d->command_count++;
        if (!device_check(d, code, "copying an image's pixels", err)) {
            return false;
        }
        done += b.region[0] * b.region[1] * b.region[2] * image->pixel_bytes;
    }
    return true;
}

/* Puts the pixels that hold the first of these bytes into the relay, and tells where they lie. */
static bool relay_piece(device *d, const listed_image *image, uint64_t offset_bytes,
                        uint64_t most_bytes, uint64_t *skipped_bytes, uint64_t *size_bytes,
                        error *err) {
    *skipped_bytes = offset_bytes % image->pixel_bytes;
    *size_bytes = min_u64(most_bytes, IMAGE_RELAY_BYTES - *skipped_bytes);
    return copy_pixels(d, image, offset_bytes - *skipped_bytes, OUT_OF_IMAGE, d->relay, 0,
                       round_up(*skipped_bytes + *size_bytes, image->pixel_bytes), err);
}

static bool are_alike(const listed_image *a, const listed_image *b) {
    return a->spec.type.scalar == b->spec.type.scalar && a->pixel_bytes == b->pixel_bytes
           && a->spec.is_normalized == b->spec.is_normalized
           && memcmp(a->spec.extent, b->spec.extent, sizeof a->spec.extent) == 0;
}

bool image_copy(device *d, device_memory *from, uint64_t from_offset, device_memory *to,
                uint64_t to_offset, uint64_t size_bytes, error *err) {
    const listed_image *source = image_listed(d, from), *target = image_listed(d, to);
    if (source == NULL) {
        return copy_pixels(d, target, to_offset, INTO_IMAGE, from, from_offset, size_bytes, err);
    }
    if ((from_offset | to_offset | size_bytes) % source->pixel_bytes == 0
        && (target == NULL || (are_alike(source, target) && from_offset == to_offset))) {
        return copy_pixels(d, source, from_offset, OUT_OF_IMAGE, to, to_offset, size_bytes, err);
    }
    for (uint64_t done = 0, skipped = 0, size = 0; done < size_bytes; done += size) {
        if (!relay_piece(d, source, from_offset + done, size_bytes - done, &skipped, &size, err)
            || !device_copy(d, d->relay, skipped, to, to_offset + done, size, err)) {
            return false;
        }
    }
    return true;
}

bool image_read_later(device *d, const listed_image *image, uint64_t offset_bytes,
                      uint64_t size_bytes, void *out, error *err) {
    for (uint64_t done = 0, skipped = 0, size = 0; done < size_bytes; done += size) {
        if (!relay_piece(d, image, offset_bytes + done, size_bytes - done, &skipped, &size, err)
            || !device_read_later(d, d->relay, skipped, size, (char *)out + done, err)) {
            return false;
        }
    }
    return true;
}

/* clEnqueueFillImage takes a colour, from which not every pixel's bytes can be had. */
bool image_fill(device *d, const listed_image *image, const void *element,
                uint64_t element_size_bytes, uint64_t size_bytes, error *err) {
    uint64_t row_bytes = image->spec.extent[0] * image->pixel_bytes;
    uint64_t most = round_down(IMAGE_RELAY_BYTES, min_u64(row_bytes, IMAGE_RELAY_BYTES));
    bool ok = device_fill(d, d->relay, element, element_size_bytes, min_u64(most, size_bytes), err);
    for (uint64_t at = 0; ok && at < size_bytes; at += most) {
        ok =
            copy_pixels(d, image, at, INTO_IMAGE, d->relay, 0, min_u64(most, size_bytes - at), err);
    }
    return ok;
}
