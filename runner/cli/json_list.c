#include "cli/json_list.h"

#include <stdlib.h>

void json_list_add(json_list *list, json_t *item) {
    /* Escapes keep users' control characters from a terminal. */
    char *dumped = json_dumps(item, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    json_decref(item);
    arena scratch = {0};
    const char *before = list->count++ > 0 ? "," : arena_printf(&scratch, "{\"%s\": [", list->key);
    console_print_exactly(list->console,
                          arena_printf(&scratch, "%s\n  %s", before, dumped ? dumped : "null"));
    arena_free(&scratch);
    free(dumped);
}

void json_list_end(const json_list *list, exit_status status) {
    if (list->count > 0) {
        console_print_exactly(list->console, "\n]}\n");
    } else if (status == EXIT_DONE || status == EXIT_STOPPED) {
        console_print_exactly(list->console, "{\"");
        console_print_exactly(list->console, list->key);
        console_print_exactly(list->console, "\": []}\n");
    }
}
