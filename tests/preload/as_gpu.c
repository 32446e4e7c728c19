/* Makes a device call itself a GPU, and changes nothing else. Rusticl on llvmpipe says CPU, and so
 * would never get the kernels that Rusticl gets on a card. */
#include "interpose.h"

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *out,
                       size_t *out_bytes) {
    cl_int outcome = NEXT(clGetDeviceInfo)(device, what, room, out, out_bytes);
    if (outcome == CL_SUCCESS && what == CL_DEVICE_TYPE && out != NULL) {
        *(cl_device_type *)out = CL_DEVICE_TYPE_GPU;
    }
    return outcome;
}
