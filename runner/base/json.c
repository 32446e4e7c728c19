#include "base/json.h"

#include "base/safe_text.h"

#include <stdlib.h>
#include <string.h>

json_t *json_safe_string(const char *string) {
    if (string == NULL) {
        return json_null();
    }
    arena scratch = {0};
    json_t *value = json_string(encoding_safe_copy(string, SAFE_FOR_JSON, &scratch));
    arena_free(&scratch);
    return value;
}

json_t *json_size(uint64_t value) {
    return json_integer((json_int_t)min_u64(value, INT64_MAX));
}

json_t *json_from_file(const file *folder, const char *name, uint64_t most_bytes) {
    arena scratch = {0};
    char *bytes = NULL;
    uint64_t size_bytes = 0;
    error ignored;
    json_t *value =
        file_read_all_in(folder, name, most_bytes, &scratch, &bytes, &size_bytes, &ignored)
            ? json_loadb(bytes, size_bytes, 0, NULL)
            : NULL;
    arena_free(&scratch);
    return value;
}

bool json_to_file(const file *folder, const char *name, json_t *value, size_t flags,
                  file_durability durability, error *err) {
    char *dumped = json_dumps(value, flags);
    json_decref(value);
    if (dumped == NULL) {
        return fail(err, ERROR_SYSTEM, "no memory is left to write %s",
                    file_path_in(folder, name).text);
    }
    size_t length = strlen(dumped);
    dumped[length] = '\n';
    bool written = file_replace_in(folder, name, dumped, length + 1, durability, err);
    free(dumped);
    return written;
}
