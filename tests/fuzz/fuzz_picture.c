/* A picture is decoded whatever its check says, since hardly a changed PNG file has its sums right.
 * Decoding may fail, but only as bad input, and in the memory that the reader told of. */
#include "data_input.h"

#define MOST_BYTES (16 * MIB)

static void try_decoding(const data_request *given, const data_description *found, size_t choice) {
    data_request request = *given;
    request.type = (element_type){(scalar_type)(choice % SCALAR_TYPE_COUNT), .lanes = 1};
    request.shape = found->shape;
    uint64_t count = shape_count(&found->shape), each = scalar_bytes(request.type.scalar);
    if (count > MOST_BYTES / each || found->room.own_bytes > MOST_BYTES) {
        return;
    }
    error err;
    expect(data_check(&request, &(data_findings){0}, &err) || err.kind == ERROR_INPUT, err.message);

    arena a = {0};
    data_reader *reader = NULL;
    expect(data_reader_open(&request, &a, &reader, &err), err.message);
    expect(a.held_bytes <= DATA_READER_BYTES + found->room.own_bytes,
           "the reader holds more than it promises");
    uint8_t *whole = arena_alloc(&a, count, each);
    uint8_t *half = arena_alloc(&a, count, each);
    if (data_reader_read(reader, whole, count, &err)) {
        expect(data_reader_seek(reader, count / 2, &err)
                   && data_reader_read(reader, half, count - count / 2, &err),
               err.message);
        expect(memcmp(whole + count / 2 * each, half, (count - count / 2) * each) == 0,
               "the second half differs when it is read again");
    } else {
        expect(err.kind == ERROR_INPUT, err.message);
    }
    data_reader_close(reader);
    arena_free(&a);
}

/* PNG's signature counts for more than the name. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return try_data_file(data, size, ".tif", (data_options){0}, try_decoding);
}
