/* What one check has found. */
#pragma once

typedef enum {
    SELFTEST_OK,
    SELFTEST_FAILED,
    SELFTEST_SKIPPED, /* the device lacks what the check needs */
    SELFTEST_MEASURED,
} selftest_result;

typedef struct {
    const char *name;
    selftest_result result;
    const char *detail; /* one line, with no path of the user's */
    const char *unit;   /* of `figure`; NULL where there is none */
    double figure;
} selftest_row;
