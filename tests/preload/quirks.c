/* What GPUs' drivers do and PoCL does not. It goes before discrete_gpu.
 * QUIRK_VENDOR=amd, nvidia or khr: adds those extensions, which tell a PCI address, and with khr
 *     a UUID. Device N is at bus 0xc0 + N. AMD's board is "Radeon Quirk".
 * QUIRK_ASK_<decimal query>=N: clGetDeviceInfo answers that query with N.
 * QUIRK_SECOND_NAME: the name of the second device.
 * QUIRK_TWO_DRIVERS=1: the platform is listed twice.
 * QUIRK_OPTIONS_ERROR: what clBuildProgram gives for options that it rejects.
 * QUIRK_RESET_ONCE=PATH: in the worker that makes that file, no marker ever ends, and only a
 *     blocking wait finds out why.
 * QUIRK_SLOW_MS: a worker's first marker runs that long, and a blocking wait for it fails. */
#include "interpose.h"

#include <CL/cl_ext.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define INTEL_GPU_HANG (-777)

static cl_int answer(const void *value, size_t bytes, size_t room, void *out, size_t *out_bytes) {
    if (out != NULL) {
        memcpy(out, value, bytes < room ? bytes : room);
    }
    if (out_bytes != NULL) {
        *out_bytes = bytes;
    }
    return CL_SUCCESS;
}

#define ANSWER(type, ...)                                                                          \
    answer((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), room, out, out_bytes)
#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, room, out, out_bytes)

static bool is_vendor(const char *name) {
    const char *vendor = getenv("QUIRK_VENDOR");
    return vendor != NULL && strcmp(vendor, name) == 0;
}

static bool is_second(cl_device_id device) {
    cl_platform_id platform = NULL;
    cl_device_id devices[2] = {0};
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL);
    return device == devices[1];
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *out, cl_uint *count) {
    cl_int code = NEXT(clGetPlatformIDs)(room, out, count);
    if (setting("QUIRK_TWO_DRIVERS", 0) && room > 1 && count != NULL) {
        out[1] = out[0];
        *count = 2;
    }
    return code;
}

static cl_int answer_extensions(cl_device_id device, size_t room, void *out, size_t *out_bytes) {
    char own[4096] = "";
    char all[sizeof own + 64];
    NEXT(clGetDeviceInfo)(device, CL_DEVICE_EXTENSIONS, sizeof own, own, NULL);
    snprintf(all, sizeof all, "%s %s", own,
             is_vendor("amd")      ? "cl_amd_device_attribute_query"
             : is_vendor("nvidia") ? "cl_nv_device_attribute_query"
             : is_vendor("khr")    ? "cl_khr_device_uuid cl_khr_pci_bus_info"
                                   : "");
    return ANSWER_TEXT(all);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *out,
                       size_t *out_bytes) {
    char variable[32];
    snprintf(variable, sizeof variable, "QUIRK_ASK_%u", what);
    if (getenv(variable) != NULL) {
        return ANSWER(int64_t, setting(variable, 0));
    }
    const char *second_name = getenv("QUIRK_SECOND_NAME");
    if (what == CL_DEVICE_NAME && second_name != NULL && is_second(device)) {
        return ANSWER_TEXT(second_name);
    }
    cl_uchar bus = is_second(device) ? 0xc1 : 0xc0;
    switch (what) {
    case CL_DEVICE_EXTENSIONS: return answer_extensions(device, room, out, out_bytes);
    case CL_DEVICE_UUID_KHR:
        return ANSWER(cl_uchar, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, bus);
    case CL_DEVICE_PCI_BUS_INFO_KHR: return ANSWER(cl_uint, 2, bus, 3, 1);
    case CL_DEVICE_TOPOLOGY_AMD: return ANSWER(cl_uchar, 1, [21] = bus, 3, 1);
    case CL_DEVICE_BOARD_NAME_AMD: return ANSWER(char, "Radeon Quirk");
    case 0x4008: return ANSWER(cl_uint, bus); /* NVIDIA's bus, slot and domain */
    case 0x4009: return ANSWER(cl_uint, 3 << 3 | 1);
    case 0x400A: return ANSWER(cl_uint, 2);
    case CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV: return ANSWER(cl_bool, CL_FALSE);
    default: return NEXT(clGetDeviceInfo)(device, what, room, out, out_bytes);
    }
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                      void *context) {
    cl_int code = NEXT(clBuildProgram)(program, count, devices, options, notify, context);
    return code == CL_INVALID_BUILD_OPTIONS ? (cl_int)setting("QUIRK_OPTIONS_ERROR", code) : code;
}

static bool is_reset(void) {
    static bool reset;
    const char *path = getenv("QUIRK_RESET_ONCE");
    if (!reset && path != NULL && is_worker()) {
        int made = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
        reset = made >= 0 && close(made) == 0;
    }
    return reset;
}

static bool is_slow(void) {
    static int64_t began_ms;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    began_ms = began_ms != 0 ? began_ms : now_ms;
    return is_worker() && now_ms - began_ms < setting("QUIRK_SLOW_MS", 0);
}

cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t room, void *out,
                      size_t *out_bytes) {
    if (what == CL_EVENT_COMMAND_EXECUTION_STATUS && (is_reset() || is_slow())) {
        return ANSWER(cl_int, CL_SUBMITTED);
    }
    return NEXT(clGetEventInfo)(event, what, room, out, out_bytes);
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events) {
    if (is_reset()) {
        return INTEL_GPU_HANG;
    }
    return is_slow() ? CL_INVALID_OPERATION : NEXT(clWaitForEvents)(count, events);
}
