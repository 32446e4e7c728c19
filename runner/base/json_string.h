/* Users' bytes in JSON, which takes only valid UTF-8. A path may hold anything. */
#pragma once

#include <jansson.h>

/* A new reference: a string, or null for NULL. */
json_t *json_safe_string(const char *string);
