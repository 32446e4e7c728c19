/* Jobs' statuses in Prometheus's text format, for the node exporter's textfile collector. */
#pragma once

#include "report/status.h"

#define METRICS_INTERVAL_NS (5 * SECOND_NS)

/* Replaces the file by rename. Names must be distinct. Keeps no memory. */
MUST_USE bool metrics_write(const char *path, const job_status *jobs, uint64_t count, error *err);
