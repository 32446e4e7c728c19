#include "model/identity.h"

digest identity_digest(const identity *id) {
    digest sum = {0};
    for (uint32_t i = 0; i < id->count; i++) {
        const identity_part *part = &id->parts[i];
        digest one = digest_add_string(digest_add_string((digest){0}, part->name), part->value);
        sum = digest_sum(sum, one);
    }
    return sum;
}
