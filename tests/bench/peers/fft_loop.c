/* VkFFT as its manual has it: a square of complex floats there and back in place, and once more
 * there. Usage: fft_loop INPUT OUTPUT SIDE STEPS TABLES, with raw files and 0 or 1 for `useLUT`. */
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define VKFFT_BACKEND 3
#include <vkFFT.h>

static void need(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "fft_loop: cannot %s\n", what);
        exit(1);
    }
}

int main(int count, char **words) {
    need(count == 6, "run without five arguments");
    uint64_t side = strtoull(words[3], NULL, 10), bytes = side * side * sizeof(cl_float2);
    void *numbers = malloc(bytes);
    FILE *input = fopen(words[1], "rb"), *output = fopen(words[2], "wb");
    need(numbers && input && output && fread(numbers, bytes, 1, input) == 1, "read");

    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    clGetPlatformIDs(1, &platform, NULL);
    need(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == 0, "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, numbers, NULL);

    VkFFTApplication app = {0};
    VkFFTConfiguration configuration = {.FFTdim = 2,
                                        .size = {side, side, 1},
                                        .device = &device,
                                        .context = &context,
                                        .buffer = &buffer,
                                        .bufferSize = &bytes,
                                        .normalize = 1,
                                        .useLUT = strtoull(words[5], NULL, 10)};
    need(initializeVkFFT(&app, configuration) == VKFFT_SUCCESS, "plan");
    VkFFTLaunchParams launch = {.commandQueue = &queue};
    for (long turn = 0; turn <= 2 * strtol(words[4], NULL, 10); turn++) {
        need(VkFFTAppend(&app, turn % 2 == 0 ? -1 : 1, &launch) == VKFFT_SUCCESS, "transform");
    }
    need(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, numbers, 0, NULL, NULL) == 0, "end");
    need(fwrite(numbers, bytes, 1, output) == 1 && fclose(output) == 0, "write");
    free(numbers);
    return 0;
}
