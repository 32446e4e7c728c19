#include "data_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return try_data_file(data, size, ".npy", (data_options){0}, try_requests);
}
