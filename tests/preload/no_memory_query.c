/* A driver that does not say whether it shares the host's memory. */
#include "interpose.h"

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *out,
                       size_t *out_bytes) {
    if (what == CL_DEVICE_HOST_UNIFIED_MEMORY) {
        return CL_INVALID_VALUE;
    }
    return NEXT(clGetDeviceInfo)(device, what, room, out, out_bytes);
}
