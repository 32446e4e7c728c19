/* Which of the devices a job's `device` means. */
#pragma once

#include "supervisor/device_list.h"

/* The best first: a GPU before all else, one with its own memory before one without, then the
 * largest. */
typedef struct {
    uint32_t indices[LIMIT_DEVICES];
    uint32_t count;
} device_matches;

/* `wish` is "auto" (or NULL), "gpu", "cpu", an index, or part of a name. Finding none is
 * ERROR_SYSTEM, since a device may come back. */
MUST_USE bool devices_match(const device_facts *devices, uint32_t count, const char *wish,
                            device_matches *out, error *err);

/* Whether the two are one device, or one card as two drivers show it. */
bool devices_are_one_card(const device_facts *a, const device_facts *b);

/* Whether jobs side by side are spread over both of these matches. Unlike GPUs differ in speed and
 * in their results' last bits, so only a wish that names them mixes them. */
bool devices_share_jobs(const device_facts *a, const device_facts *b, const char *wish);

/* Names the device in the log, the first time that it is chosen. */
void devices_announce(supervisor *s, const device_facts *chosen, const char *wish);

/* A device with no limits, of the kind that `wish` suggests, for a plan made somewhere else. */
device_facts devices_imagine(const char *wish);
