#include "device/nvml.h"

#include <dlfcn.h>

#define NVML_SUCCESS 0
#define NVML_VALUE_NOT_AVAILABLE UINT64_MAX

typedef int init_call(void);
typedef int handle_call(const char *pci_address, void **handle);
typedef int list_call(void *handle, uint32_t *count, nvml_process *processes);

struct nvml_card {
    void *handle;
    list_call *list;
};

nvml_card *nvml_open(const char *pci_address, arena *a) {
    void *library = pci_address[0] != '\0' ? dlopen("libnvidia-ml.so.1", RTLD_LAZY) : NULL;
    if (library == NULL) {
        return NULL;
    }
    init_call *init = (init_call *)dlsym(library, "nvmlInit_v2");
    handle_call *find = (handle_call *)dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
    nvml_card *card = ARENA_NEW(a, nvml_card);
    /* The entries of version 3 had another size in some releases of the driver. */
    card->list = (list_call *)dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v2");
    bool is_open = init != NULL && find != NULL && card->list != NULL && init() == NVML_SUCCESS
                   && find(pci_address, &card->handle) == NVML_SUCCESS;
    return is_open ? card : NULL;
}

void nvml_list(const nvml_card *card, nvml_processes *out) {
    out->count = NVML_MOST_PROCESSES;
    if (card->list(card->handle, &out->count, out->items) != NVML_SUCCESS) {
        out->count = 0;
    }
}

const nvml_process *nvml_find(const nvml_processes *list, uint32_t pid) {
    for (const nvml_process *one = list->items; one < list->items + list->count; one++) {
        if (one->pid == pid && one->used_bytes != NVML_VALUE_NOT_AVAILABLE) {
            return one;
        }
    }
    return NULL;
}
