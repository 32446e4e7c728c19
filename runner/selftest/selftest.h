/* Proves a device with jobs that are built into the program. They are written to a private folder
 * and run by the service, as a user's are, so what is proved is what users run. */
#pragma once

#include "selftest/row.h"
#include "service/service.h"

typedef struct {
    device_facts device;
    selftest_row *rows;
    uint32_t row_count;
} selftest_report;

/* Of `options` it takes the device, the log, and the configuration's device and budget. Returns
 * EXIT_JOB_FAILED if a row failed. There are no rows if it could not begin, which it logs, or was
 * stopped. The stop signals stay blocked when it returns. */
exit_status selftest_run(const service_options *options, arena *a, selftest_report *out);
