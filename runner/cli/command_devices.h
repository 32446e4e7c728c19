/* A device as `clrunner devices` shows it. */
#pragma once

#include "base/json.h"
#include "model/device_facts.h"

json_t *device_to_json(const device_facts *d);
const char *device_to_words(const device_facts *d, arena *a);
