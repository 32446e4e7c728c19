/* This machine's name. */
#pragma once

#include <unistd.h>

typedef struct {
    char text[256];
} host_text;

/* "" if it cannot be learnt. */
static inline host_text host_name(void) {
    host_text name = {""};
    (void)gethostname(name.text, sizeof name.text - 1);
    return name;
}
