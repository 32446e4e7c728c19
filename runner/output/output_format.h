/* The table of output formats. A format turns frames into bytes, and never sees a file: the store
 * names, syncs, checksums, cuts back and verifies the files of every format alike.
 * docs/development.md shows how to add one. */
#pragma once

#include "base/error.h"
#include "base/file.h"
#include "model/output_spec.h"

#include <stdio.h>

/* X(NAME) is `NAME_format`, in format_NAME.c. The first is the default. */
#define OUTPUT_FORMATS(X)                                                                          \
    X(npy)                                                                                         \
    X(raw)                                                                                         \
    X(csv)                                                                                         \
    X(png)                                                                                         \
    X(zarr)                                                                                        \
    X(xyz)                                                                                         \
    X(apng)

typedef enum {
    /* NAME/STEP.FORMAT for each frame, in place of one NAME.FORMAT. Needs whole frames. */
    FORMAT_IS_FOLDER = 1 << 0,
    /* `encode` is given whole frames, to read with `frame_read`. */
    FORMAT_NEEDS_WHOLE_FRAMES = 1 << 1,
    /* It takes `range` and `colormap`, and gives a sweep's summary no value. */
    FORMAT_IS_PICTURE = 1 << 2,
    /* An uncut three-vector has all four of its lanes. */
    FORMAT_KEEPS_PADDING = 1 << 3,
    /* A later job can take it as an input: input/ has a format of the same name. */
    FORMAT_IS_READABLE = 1 << 4,
    /* A folder of chunks, which the store fills as zarr.h lays them out. */
    FORMAT_IS_ZARR = 1 << 5,
    /* No file of it is valid without a frame, so until the first there is none. */
    FORMAT_NEEDS_A_FRAME = 1 << 6,
    /* It writes the two lanes of a `complex` buffer as one number. */
    FORMAT_HAS_COMPLEX = 1 << 8,
} format_trait;

/* Whole scalars of one frame. */
typedef struct {
    const output_spec *output;
    uint64_t step;
    uint64_t offset_bytes; /* in the frame */
    uint64_t size_bytes;
    const unsigned char *bytes; /* NULL for a whole frame that was gathered in `spool` */
    const file *spool;
    uint64_t index; /* the frames before it */
} frame_part;

/* What changes in it lies within the first sector, so that rewriting it is all or nothing. */
typedef struct {
    char bytes[8 * KIB];
    uint64_t size_bytes;
} format_header;

/* Bytes at which a reader stops. They stand in for the first bytes of frames that are not yet fit
 * to be seen. It is for one file of whole frames, each longer than the stop. */
typedef struct {
    char bytes[16];
    uint64_t size_bytes;
    bool stays; /* it also follows the last frame */
} format_stop;

/* All but the name may be left out. */
struct output_format {
    const char *name;   /* in job files and records */
    const char *ending; /* of its files, where that is not the name */
    uint32_t traits;

    /* Refuses, as ERROR_INPUT, a frame's type or shape that the format cannot hold. */
    bool (*check)(const output_spec *output, error *err);

    /* For one file, not a folder: a header that counts the frames. It is rewritten in place, so its
     * size must not depend on the count. `header_frames` reads the count back from bytes that may
     * be damaged, and are followed by a NUL. */
    format_header (*header)(const output_spec *output, uint64_t frames);
    uint64_t (*header_frames)(const char *bytes);
    format_stop stop;

    /* Without `encode`, frames are stored as they lie in memory. `begin` writes what comes between
     * the header and a file's first frame. Neither may allocate, or let its bytes depend on how
     * frames are cut into parts or on an earlier frame: a resumed run has not seen those. A failed
     * write to `out` is the caller's to notice. */
    void (*begin)(const output_spec *output, FILE *out);
    bool (*encode)(const frame_part *part, void *workspace, FILE *out, error *err);
    /* With `encode`: the most that the two write to a file of so many frames. */
    uint64_t (*encoded_bytes)(const output_spec *output, uint64_t frames);

    /* A job's outputs in one format share a workspace, as large as any of them asks for. It starts
     * as zeros, and `prepare` sees it first. */
    uint64_t (*workspace_bytes)(const output_spec *output);
    void (*prepare)(void *workspace);
};

#define FORMAT_DECLARE(name) extern const output_format name##_format;
OUTPUT_FORMATS(FORMAT_DECLARE)

#define FORMAT_NUMBER(name) FORMAT_NUMBER_##name,
enum { OUTPUT_FORMATS(FORMAT_NUMBER) OUTPUT_FORMAT_COUNT };
extern const output_format *const output_formats[OUTPUT_FORMAT_COUNT];

/* "npy raw csv png", as a constant. */
#define FORMAT_WORD(name) " " #name
#define OUTPUT_FORMAT_WORDS (&OUTPUT_FORMATS(FORMAT_WORD)[1])

/* NULL if there is none. */
const output_format *output_format_find(const char *name);

/* The names of the formats with a trait, for a message: "npy or raw". */
const char *output_formats_with(format_trait wanted, arena *a);

static inline bool output_has(const output_spec *output, format_trait wanted) {
    return (output->format->traits & wanted) != 0;
}

static inline const char *output_ending(const output_spec *output) {
    return output->format->ending != NULL ? output->format->ending : output->format->name;
}

/* Bytes of a whole frame: where they lie in memory, or else read into `room`. NULL on failure. */
const unsigned char *frame_read(const frame_part *frame, uint64_t offset_bytes, uint64_t size_bytes,
                                void *room, error *err);
