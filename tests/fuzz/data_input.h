/* What must hold of any data file: one that passes its check can be read, and gives the same bytes
 * whole as in pieces taken from the back. */
#pragma once

#include "input/input.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline void expect(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        abort();
    }
}

static inline void read_both_ways(const data_request *request) {
    arena a = {0};
    error err;
    data_reader *reader = NULL;
    expect(data_reader_open(request, &a, &reader, &err), err.message);
    expect(a.held_bytes <= DATA_READER_BYTES, "the reader holds more than it promises");
    uint64_t count = data_reader_count(reader);
    uint64_t size_bytes = element_bytes(request->type);
    uint8_t *whole = arena_alloc(&a, count, size_bytes);
    uint8_t *pieces = arena_alloc(&a, count, size_bytes);
    expect(data_reader_read(reader, whole, count, &err), err.message);
    for (uint64_t end = count; end > 0; end /= 3) {
        uint64_t start = end / 3;
        expect(data_reader_seek(reader, start, &err)
                   && data_reader_read(reader, pieces + start * size_bytes, end - start, &err),
               err.message);
    }
    expect(memcmp(whole, pieces, count * size_bytes) == 0, "the pieces differ from the whole");
    data_reader_close(reader);
    arena_free(&a);
}

static inline void try_structs(const char *path, size_t choice) {
    arena a = {0};
    error err;
    data_request request = {.path = path, .in_pieces = true};
    struct_type_read(choice % 2 == 0 ? "{x: float}" : "{pos: float3, x: char}", &a, &request.type);
    if (data_check(&request, &(data_findings){0}, &err)) {
        read_both_ways(&request);
    }
    arena_free(&a);
}

static inline void try_requests(const data_request *given, const data_description *found,
                                size_t choice) {
    static const uint32_t lanes[] = {1, 2, 3};
    error err;
    if (found->has_fields) {
        try_structs(given->path, choice);
        return;
    }
    data_request own = {.path = given->path,
                        .options = given->options,
                        .type = {found->scalar, 1},
                        .shape = found->shape};
    expect(data_check(&own, &(data_findings){0}, &err), err.message);
    read_both_ways(&own);

    data_request other = {.path = given->path,
                          .options = given->options,
                          .type = {(scalar_type)(choice % SCALAR_TYPE_COUNT), lanes[choice % 3]},
                          .in_pieces = true,
                          .has_frame = choice % 2 == 1,
                          .frame = -1};
    if (data_check(&other, &(data_findings){0}, &err)) {
        read_both_ways(&other);
    }
}

typedef void file_trial(const data_request *given, const data_description *found, size_t choice);

static inline int try_data_file(const uint8_t *data, size_t size, const char *suffix,
                                data_options options, file_trial *try) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/clrunner-fuzz-XXXXXX%s", suffix);
    int descriptor = mkstemps(path, (int)strlen(suffix));
    expect(descriptor >= 0 && write(descriptor, data, size) == (ssize_t)size, "cannot write");
    close(descriptor);
    error err;
    data_description found;
    data_request request = {.path = path, .options = options};
    if (data_probe(&request, &found, &err)) {
        try(&request, &found, size);
    } else {
        expect(err.kind == ERROR_INPUT && err.message[0] != '\0', "a refusal is not bad input");
    }
    unlink(path);
    return 0;
}
