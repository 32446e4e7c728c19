/* What a GPU's driver holds for this process. OpenCL cannot tell, so the system is asked: the
 * kernel's DRM drivers, or else NVIDIA's management library. Only the process that has opened the
 * device measures, so the supervisor loads no GPU library. */
#pragma once

#include "device/device.h"

typedef struct gpu_meter gpu_meter;

/* Call it before the device has any memory. A figure is believed only if it is known to be this
 * process's and to count buffers; a few small ones may be made and released to find out.
 * `out` is NULL where nothing tells, as on a CPU. Fails only if the device does. */
MUST_USE bool gpu_meter_open(device *d, arena *a, gpu_meter **out, error *err);

/* Leaves `out` as it is if there is no answer this time. Allocates nothing. */
void gpu_meter_read(gpu_meter *meter, gpu_memory *out);
