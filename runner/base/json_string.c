#include "base/json_string.h"

#include "base/safe_text.h"

json_t *json_safe_string(const char *string) {
    if (string == NULL) {
        return json_null();
    }
    arena scratch = {0};
    json_t *value = json_string(encoding_safe_copy(string, SAFE_FOR_JSON, &scratch));
    arena_free(&scratch);
    return value;
}
