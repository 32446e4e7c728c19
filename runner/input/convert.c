#include "input/convert.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The quick way is through doubles, in loops of a fixed length that the compiler vectorises. It
 * gives up wherever it is not sure, and the values then go one by one. */
enum { BLOCK_SCALARS = 64 };

#define WIDEN(type, is_exact)                                                                      \
    do {                                                                                           \
        type block[BLOCK_SCALARS];                                                                 \
        memcpy(block, in, sizeof block);                                                           \
        for (int i = 0; i < BLOCK_SCALARS; i++) {                                                  \
            wide[i] = (double)block[i];                                                            \
            sure &= (is_exact);                                                                    \
        }                                                                                          \
    } while (0)

static bool widen(scalar_type from, const void *in, double wide[restrict BLOCK_SCALARS]) {
    bool sure = true;
    switch (from) {
    case SCALAR_CHAR: WIDEN(int8_t, true); break;
    case SCALAR_UCHAR: WIDEN(uint8_t, true); break;
    case SCALAR_SHORT: WIDEN(int16_t, true); break;
    case SCALAR_USHORT: WIDEN(uint16_t, true); break;
    case SCALAR_INT: WIDEN(int32_t, true); break;
    case SCALAR_UINT: WIDEN(uint32_t, true); break;
    case SCALAR_LONG: WIDEN(int64_t, fabs(wide[i]) < 0x1p53); break;
    case SCALAR_FLOAT: WIDEN(float, true); break;
    case SCALAR_DOUBLE: WIDEN(double, true); break;
    default: return false;
    }
    return sure;
}

#define NARROW(type, least, greatest, is_real)                                                     \
    do {                                                                                           \
        type block[BLOCK_SCALARS];                                                                 \
        for (int i = 0; i < BLOCK_SCALARS; i++) {                                                  \
            bool in_range = wide[i] >= (least) && wide[i] <= (greatest);                           \
            block[i] = (type)(in_range ? wide[i] : 0);                                             \
            sure &= (is_real) ? in_range : (double)block[i] == wide[i];                            \
        }                                                                                          \
        memcpy(out, block, sizeof block);                                                          \
    } while (0)

/* NOLINTNEXTLINE(readability-function-cognitive-complexity): one loop, once for each type */
static bool narrow(const double wide[BLOCK_SCALARS], scalar_type to, void *out) {
    bool sure = true;
    switch (to) {
    case SCALAR_CHAR: NARROW(int8_t, INT8_MIN, INT8_MAX, false); break;
    case SCALAR_UCHAR: NARROW(uint8_t, 0, UINT8_MAX, false); break;
    case SCALAR_SHORT: NARROW(int16_t, INT16_MIN, INT16_MAX, false); break;
    case SCALAR_USHORT: NARROW(uint16_t, 0, UINT16_MAX, false); break;
    case SCALAR_INT: NARROW(int32_t, INT32_MIN, INT32_MAX, false); break;
    case SCALAR_UINT: NARROW(uint32_t, 0, UINT32_MAX, false); break;
    case SCALAR_LONG: NARROW(int64_t, -0x1p53, 0x1p53, false); break;
    case SCALAR_FLOAT: NARROW(float, -FLT_MAX, FLT_MAX, true); break;
    case SCALAR_DOUBLE: memcpy(out, wide, BLOCK_SCALARS * sizeof *wide); break;
    default: return false;
    }
    return sure;
}

uint64_t convert_scalars(scalar_type from, const void *in, scalar_type to, void *out,
                         uint64_t count) {
    uint64_t from_bytes = scalar_bytes(from);
    uint64_t to_bytes = scalar_bytes(to);
    if (from == to) {
        memcpy(out, in, count * to_bytes);
        return count;
    }
    for (uint64_t done = 0; done < count; done += BLOCK_SCALARS) {
        const uint8_t *source = (const uint8_t *)in + done * from_bytes;
        uint8_t *target = (uint8_t *)out + done * to_bytes;
        uint64_t length = min_u64(count - done, BLOCK_SCALARS);
        double wide[BLOCK_SCALARS];
        if (length == BLOCK_SCALARS && widen(from, source, wide) && narrow(wide, to, target)) {
            continue;
        }
        for (uint64_t i = 0; i < length; i++) {
            if (!scalar_store(to, scalar_load(from, source + i * from_bytes),
                              target + i * to_bytes)) {
                return done + i;
            }
        }
    }
    return count;
}

bool convert_always_fits(scalar_type from, scalar_type to) {
    bool is_wider = scalar_bytes(to) > scalar_bytes(from);
    if (from == to) {
        return true;
    }
    if (scalar_is_real(from)) {
        return scalar_is_real(to) && is_wider;
    }
    if (scalar_is_real(to)) {
        return to != SCALAR_HALF || is_wider;
    }
    return is_wider && (scalar_is_signed(to) || !scalar_is_signed(from));
}

#define SWAP_EACH(type, swap)                                                                      \
    for (uint8_t *at = scalars; count > 0; count--, at += sizeof(type)) {                          \
        type value;                                                                                \
        memcpy(&value, at, sizeof value);                                                          \
        value = swap(value);                                                                       \
        memcpy(at, &value, sizeof value);                                                          \
    }

void convert_byte_order(scalar_type type, void *scalars, uint64_t count) {
    switch (scalar_bytes(type)) {
    case 2: SWAP_EACH(uint16_t, __builtin_bswap16) break;
    case 4: SWAP_EACH(uint32_t, __builtin_bswap32) break;
    case 8: SWAP_EACH(uint64_t, __builtin_bswap64) break;
    default: break;
    }
}

void convert_append_misfit(number value, scalar_type to, error *err) {
    bool is_whole = !value.is_real || (isfinite(value.real) && value.real == floor(value.real));
    error_append(err, " is %s, which %s the buffer's type, %s. Change the type or the file",
                 number_format(value).text,
                 is_whole || scalar_is_real(to) ? "is outside the range of"
                                                : "is not a whole number and so does not fit",
                 scalar_name(to));
}
