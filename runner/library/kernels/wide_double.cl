/* The `wide` of common.cl, on a device with doubles. */

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define wide double
#define wide4 double4
#define wide_from_real(x) ((double)(x))
#define wide_from_long(x) ((double)(x))
#define wide_from_ulong(x) ((double)(x))
#define wide_add(a, b) ((a) + (b))
#define wide_multiply(a, b) ((a) * (b))
#define wide_divide(a, b) ((a) / (b))
#define wide_root(x) sqrt(x)
#define wide_rounded(x) (x)
#define wide_from_bits(bits) as_double(bits)
#define double_bits_from_wide(x) as_ulong(x)
