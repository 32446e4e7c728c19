#include "data_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const data_column columns[] = {{.name = "y"}, {.number = 0}, {.number = 2}};
    for (uint32_t first = 0; first < 2; first++) {
        data_options chosen = {.columns = columns + first, .column_count = 2};
        try_data_file(data, size, ".csv", chosen, try_requests);
    }
    return try_data_file(data, size, ".csv", (data_options){0}, try_requests);
}
