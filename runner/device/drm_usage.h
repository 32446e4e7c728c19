/* This process's GPU memory as DRM drivers publish it in /proc/self/fdinfo, by the kernel's
 * drm-usage-stats.rst. Nothing here allocates. */
#pragma once

#include "device/device.h"

/* One open file of a DRM driver. Descriptors that were duplicated describe the same one. */
typedef struct {
    char pci_address[24]; /* "" for a GPU that is not on that bus */
    uint64_t id;
    gpu_memory memory;
} drm_client;

/* False unless the text gives some memory. */
MUST_USE bool drm_client_parse(const char *fdinfo, drm_client *out);

/* Adds up the clients of the GPU at that address or, with "", of any. False if there are none. */
MUST_USE bool drm_usage_read(const char *pci_address, gpu_memory *out);
