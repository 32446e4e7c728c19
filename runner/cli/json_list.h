/* A result of the form {"jobs": [...]}, printed an item a line as the items come. */
#pragma once

#include "cli/console.h"

#include <jansson.h>

typedef struct {
    console *console;
    const char *key;
    uint64_t count;
} json_list;

/* Takes the item's reference. */
void json_list_add(json_list *list, json_t *item);

/* A command that failed before its first item prints nothing. */
void json_list_end(const json_list *list, exit_status status);
