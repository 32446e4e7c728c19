#include "device/drm_usage.h"

#include "base/checked.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FDINFO_FOLDER "/proc/self/fdinfo"
#define MOST_CLIENTS 64

static bool begins(const char *words, const char *start) {
    return strncmp(words, start, strlen(start)) == 0;
}

/* What follows `key` on the next line that begins with it, or NULL. */
static const char *behind(const char *lines, const char *key) {
    for (const char *line = lines; line != NULL; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (begins(line, key)) {
            return line + strlen(key);
        }
    }
    return NULL;
}

/* Drivers name their own regions, and may number them. Those not listed are no memory to speak of,
 * such as amdgpu's "gds", or none at all: xe has "drm-total-cycles-rcs". */
static uint64_t *figure_for(const char *region, gpu_memory *memory) {
    static const struct {
        const char *name;
        bool is_on_card;
    } regions[] = {{"vram", true},    {"local", true}, {"stolen", true}, {"memory", false},
                   {"system", false}, {"gtt", false},  {"cpu", false}};
    for (size_t i = 0; i < COUNT_OF(regions); i++) {
        if (begins(region, regions[i].name)) {
            return regions[i].is_on_card ? &memory->card_bytes : &memory->system_bytes;
        }
    }
    return NULL;
}

/* From lines of the form "<key><region>: <uint> [KiB|MiB]". */
static bool add_regions(const char *fdinfo, const char *key, gpu_memory *out) {
    bool any = false;
    for (const char *at = behind(fdinfo, key); at != NULL; at = behind(at, key)) {
        uint64_t *figure = figure_for(at, out);
        const char *colon = at + strcspn(at, ":\n");
        if (figure == NULL || *colon != ':') {
            continue;
        }
        char *unit = NULL;
        uint64_t count = strtoull(colon + 1, &unit, 10);
        uint64_t unit_bytes = begins(unit, " KiB") ? KIB : begins(unit, " MiB") ? MIB : 1;
        *figure = capped_add(*figure, capped_mul(count, unit_bytes));
        any = true;
    }
    return any;
}

bool drm_client_parse(const char *fdinfo, drm_client *out) {
    const char *address = behind(fdinfo, "drm-pdev:");
    const char *id = behind(fdinfo, "drm-client-id:");
    *out = (drm_client){.id = id != NULL ? strtoull(id, NULL, 10) : 0};
    if (address != NULL) {
        sscanf(address, "%23s", out->pci_address);
    }
    /* The keys are views of the same buffers. The total comes first, since a leaked buffer is the
     * likeliest to be evicted; the last is amdgpu's older name for the second. */
    return add_regions(fdinfo, "drm-total-", &out->memory)
           || add_regions(fdinfo, "drm-resident-", &out->memory)
           || add_regions(fdinfo, "drm-memory-", &out->memory);
}

static bool read_client(const char *descriptor_name, drm_client *out) {
    char path[64];
    snprintf(path, sizeof path, FDINFO_FOLDER "/%s", descriptor_name);
    int file = descriptor_name[0] != '.' ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) {
        return false;
    }
    char fdinfo[8 * KIB];
    ssize_t length = read(file, fdinfo, sizeof fdinfo - 1);
    close(file);
    fdinfo[length > 0 ? length : 0] = '\0';
    return drm_client_parse(fdinfo, out);
}

/* An id need only be unique within its device. */
static bool is_among(const drm_client *one, const drm_client *clients, uint32_t count) {
    for (const drm_client *other = clients; other < clients + count; other++) {
        if (other->id == one->id && strcmp(other->pci_address, one->pci_address) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_at(const drm_client *one, const char *pci_address) {
    return pci_address[0] == '\0' || one->pci_address[0] == '\0'
           || strcmp(one->pci_address, pci_address) == 0;
}

bool drm_usage_read(const char *pci_address, gpu_memory *out) {
    drm_client clients[MOST_CLIENTS];
    uint32_t count = 0;
    *out = (gpu_memory){0};
    int folder = open(FDINFO_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        return false;
    }
    _Alignas(struct dirent64) char entries[4 * KIB]; /* opendir would allocate */
    for (ssize_t length = 0;
         (length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < length && count < MOST_CLIENTS;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            drm_client *one = &clients[count];
            if (read_client(entry->d_name, one) && is_at(one, pci_address)
                && !is_among(one, clients, count)) {
                out->card_bytes = capped_add(out->card_bytes, one->memory.card_bytes);
                out->system_bytes = capped_add(out->system_bytes, one->memory.system_bytes);
                count++;
            }
            at += entry->d_reclen;
        }
    }
    close(folder);
    return count > 0;
}
