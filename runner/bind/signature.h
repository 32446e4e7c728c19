/* What a program's kernels declare, learnt in the builder and cached as bytes. */
#pragma once

#include "base/text.h"
#include "device/device.h"
#include "job/job.h"

typedef enum {
    DECLARED_POINTER, /* global or constant */
    DECLARED_LOCAL,
    DECLARED_VALUE,
    DECLARED_IMAGE,
    DECLARED_SAMPLER,
    DECLARED_UNSUPPORTED, /* another kind of image, a pipe, a queue */
} declared_kind;

typedef struct {
    const char *name;
    const char *type_name; /* as declared, without a pointer's star */
    declared_kind kind;
    address_space space;
    bool is_const; /* or a read_only image */
    uint32_t image_rank;
    bool is_struct;      /* the value, or what is pointed to, is no scalar or vector */
    element_type type;   /* otherwise this, through typedefs */
    uint64_t size_bytes; /* of a value */
    const char *layout;  /* of a struct, for `struct_layout_find`; "" if unknown */
    bool may_hold_union; /* whose other members the layout does not show */
    /* For a pointer to a struct, in a job with buffers of structs. */
    uint64_t pointee_bytes; /* 0 if unknown */
    const char *members;    /* as `struct_members` has them */
} declared_argument;

typedef struct {
    const char *name;
    uint32_t program; /* as a kernel stage counts them */
    device_kernel_facts facts;
    uint64_t private_bytes; /* of a work-item; 0 unless it bounds the `local` that we choose */
    declared_argument *arguments;
} kernel_signature;

typedef struct {
    kernel_signature *kernels; /* every kernel of the job's source and programs */
    uint32_t count;
    image_formats image_formats; /* the device's, which only an open one tells */
} program_signatures;

/* For the pipe and the cache, whose checksum vouches for the bytes. Decoding points into them. */
void program_signatures_encode(const program_signatures *signatures, text *out);
program_signatures program_signatures_decode(const char *encoded, arena *a);
