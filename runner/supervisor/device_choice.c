#include "supervisor/device_choice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_auto(const char *wish) {
    return wish == NULL || strcasecmp(wish, "auto") == 0;
}

static bool is_index(const char *wish) {
    return wish[0] != '\0' && wish[strspn(wish, "0123456789")] == '\0';
}

static const char *kind_name(device_kind kind) {
    return kind == DEVICE_KIND_GPU ? "GPU" : kind == DEVICE_KIND_CPU ? "CPU" : "accelerator";
}

static bool is_any_of_a_kind(const char *wish) {
    return is_auto(wish) || strcasecmp(wish, "gpu") == 0 || strcasecmp(wish, "cpu") == 0;
}

static bool is_meant(const device_facts *d, const char *wish, bool by_board) {
    if (is_any_of_a_kind(wish)) {
        return is_auto(wish) || strcasecmp(wish, kind_name(d->kind)) == 0;
    }
    /* A larger number, such as 4090, can only be part of a name. */
    if (is_index(wish) && strtoull(wish, NULL, 10) < LIMIT_DEVICES) {
        return strtoull(wish, NULL, 10) == d->index;
    }
    return strcasestr(d->name, wish) != NULL || strcasestr(d->platform, wish) != NULL
           || (by_board && strcasestr(d->board, wish) != NULL);
}

static int rank(const device_facts *d) {
    if (d->kind == DEVICE_KIND_GPU) {
        return d->shares_host_memory ? 2 : 3;
    }
    return d->kind == DEVICE_KIND_CPU;
}

/* Among CPUs the first stays first: the memory that they report changes with what is free. */
static bool is_better(const device_facts *a, const device_facts *b) {
    if (rank(a) != rank(b)) {
        return rank(a) > rank(b);
    }
    return a->kind == DEVICE_KIND_GPU && a->memory_bytes > b->memory_bytes;
}

/* Jobs side by side must not spill from GPUs to the CPU, nor use one CPU through two drivers. */
static bool is_peer(const device_facts *d, const device_facts *best) {
    return d->kind == best->kind
           && (d->kind == DEVICE_KIND_GPU || strcmp(d->platform, best->platform) == 0);
}

/* A driver lists a card's partitions apart, but no card twice. The address comes first, since two
 * drivers may make up different UUIDs for one card, and Intel's may tell only the model. */
bool devices_are_one_card(const device_facts *a, const device_facts *b) {
    if (a->platform_index == b->platform_index || a->kind != DEVICE_KIND_GPU) {
        return a->index == b->index;
    }
    if (a->pci_address[0] != '\0' && b->pci_address[0] != '\0') {
        return strcmp(a->pci_address, b->pci_address) == 0;
    }
    return a->uuid[0] != '\0' && strcmp(a->uuid, b->uuid) == 0;
}

bool devices_share_jobs(const device_facts *a, const device_facts *b, const char *wish) {
    return a->kind != DEVICE_KIND_GPU || !is_any_of_a_kind(wish)
           || (strcmp(a->name, b->name) == 0 && strcmp(a->driver, b->driver) == 0);
}

typedef struct {
    char text[sizeof(device_facts)];
} device_title;

/* "gfx1100, AMD Radeon RX 7900 XTX" */
static device_title title_of(const device_facts *d) {
    device_title title;
    snprintf(title.text, sizeof title.text, "%s%s%s", d->name, d->board[0] != '\0' ? ", " : "",
             d->board);
    return title;
}

static bool fail_to_match(const device_facts *devices, uint32_t count, const char *wish,
                          error *err) {
    if (!is_auto(wish) && strcasecmp(wish, "gpu") == 0) {
        error_set(err, ERROR_SYSTEM,
                  "the device must be a GPU, and OpenCL finds none; check the GPU's driver, or "
                  "ask for the CPU with --device cpu");
    } else {
        error_set(err, ERROR_SYSTEM, "no device matches \"%s\"", is_auto(wish) ? "auto" : wish);
    }
    error_append(err, ". There %s:", count == 1 ? "is" : "are");
    for (uint32_t i = 0; i < count; i++) {
        error_append(err, "\n  %" PRIu32 "  %s  %s", i, kind_name(devices[i].kind),
                     title_of(&devices[i]).text);
    }
    return false;
}

bool devices_match(const device_facts *devices, uint32_t count, const char *wish,
                   device_matches *out, error *err) {
    uint32_t meant[LIMIT_DEVICES];
    uint32_t meant_count = 0;
    /* Mesa has a board's name as the device's, and a wish that finds it there stays with Mesa. */
    bool by_board = true;
    for (uint32_t i = 0; i < count; i++) {
        by_board &= !is_meant(&devices[i], wish, false);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (is_meant(&devices[i], wish, by_board)) {
            uint32_t at = meant_count++;
            for (; at > 0 && is_better(&devices[i], &devices[meant[at - 1]]); at--) {
                meant[at] = meant[at - 1];
            }
            meant[at] = i;
        }
    }
    out->count = 0;
    for (uint32_t i = 0; i < meant_count; i++) {
        if (is_peer(&devices[meant[i]], &devices[meant[0]])) {
            out->indices[out->count++] = meant[i];
        }
    }
    return out->count > 0 || fail_to_match(devices, count, wish, err);
}

static void name_idle_gpus(const supervisor *s, const device_facts *chosen, const char *wish) {
    for (const device_facts *d = s->devices; d < s->devices + s->device_count; d++) {
        if (d->kind == DEVICE_KIND_GPU && !devices_share_jobs(chosen, d, wish)
            && !devices_are_one_card(chosen, d)) {
            log_info(s->log,
                     "device %" PRIu32 " (%s) is of another model or driver, so jobs are not "
                     "spread to it; a --device that is part of both names, or of their "
                     "platform's, takes both",
                     d->index, title_of(d).text);
        }
    }
}

void devices_announce(supervisor *s, const device_facts *chosen, const char *wish) {
    uint64_t bit = UINT64_C(1) << (chosen->index % LIMIT_DEVICES);
    if ((s->named_devices & bit) != 0) {
        return;
    }
    bool is_first = s->named_devices == 0;
    s->named_devices |= bit;
    bool fell_back = is_auto(wish) && chosen->kind != DEVICE_KIND_GPU;
    log_info(s->log, "device %" PRIu32 ": %s (%s, %s)%s", chosen->index, title_of(chosen).text,
             kind_name(chosen->kind), chosen->platform, fell_back ? "; there is no GPU" : "");
    if (is_first && (s->options->parallel == PARALLEL_AUTO || s->options->parallel > 1)) {
        name_idle_gpus(s, chosen, wish);
    }
}

device_facts devices_imagine(const char *wish) {
    bool is_gpu = !is_auto(wish) && strcasecmp(wish, "gpu") == 0;
    return (device_facts){.kind = is_gpu ? DEVICE_KIND_GPU : DEVICE_KIND_CPU,
                          .name = "an unknown device",
                          .memory_bytes = INT64_MAX,
                          .largest_buffer_bytes = INT64_MAX,
                          .local_memory_bytes = INT64_MAX,
                          .constant_buffer_bytes = INT64_MAX,
                          .alignment_bytes = 4 * KIB,
                          .max_group_items = 1024,
                          .max_group_extent = {1024, 1024, 1024},
                          .compute_units = 1,
                          .shares_host_memory = !is_gpu,
                          .has_double = true,
                          .has_half = true};
}
