/* `clrunner selftest`. */
#include "cli/commands.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/units.h"
#include "cli/command_devices.h"
#include "cli/table.h"
#include "selftest/selftest.h"

#include <stdlib.h>
#include <sys/utsname.h>

static const char *const RESULTS[] = {[SELFTEST_OK] = "ok",
                                      [SELFTEST_FAILED] = "failed",
                                      [SELFTEST_SKIPPED] = "skipped",
                                      [SELFTEST_MEASURED] = "measured"};

/* Without the machine's name. */
static const char *system_words(arena *a) {
    struct utsname system = {0};
    uname(&system);
    return arena_printf(a, "%s %s, %s", system.sysname, system.release, system.machine);
}

static json_t *report_to_json(const selftest_report *report, bool passed, arena *a) {
    json_t *checks = json_array();
    for (const selftest_row *row = report->rows; row < report->rows + report->row_count; row++) {
        json_array_append_new(checks, json_pack("{ss,ss,so,so?,ss?}", "name", row->name, "result",
                                                RESULTS[row->result], "detail",
                                                json_safe_string(row->detail), "figure",
                                                row->unit ? json_real(row->figure) : NULL, "unit",
                                                row->unit));
    }
    return json_pack("{ss,so,so,sb,so}", "version", CLRUNNER_VERSION, "system",
                     json_safe_string(system_words(a)), "device", device_to_json(&report->device),
                     "passed", passed, "checks", checks);
}

static const char *describe(const selftest_report *report, uint64_t took_ns, arena *a) {
    table rows = {.arena = a};
    uint32_t counts[COUNT_OF(RESULTS)] = {0};
    for (const selftest_row *row = report->rows; row < report->rows + report->row_count; row++) {
        table_pair(&rows, row->name, "%s",
                   row->result == SELFTEST_FAILED ? "FAILED" : RESULTS[row->result]);
        table_cell(&rows, "%s", row->detail);
        counts[row->result]++;
    }
    return arena_printf(a,
                        "clrunner " CLRUNNER_VERSION " on %s\n\n%s\n%s\n%" PRIu32 " ok, %" PRIu32
                        " failed and %" PRIu32 " skipped, in %s\n",
                        system_words(a), device_to_words(&report->device, a), table_text(&rows),
                        counts[SELFTEST_OK], counts[SELFTEST_FAILED], counts[SELFTEST_SKIPPED],
                        format_duration(took_ns).text);
}

exit_status command_selftest(const invocation *call) {
    uint64_t began_ns = clock_now_ns();
    selftest_report report;
    exit_status status = selftest_run(&call->service, call->arena, &report);
    if (report.row_count > 0 && call->line->json) {
        json_t *object = report_to_json(&report, status == EXIT_DONE, call->arena);
        char *dumped = json_dumps(object, JSON_INDENT(2) | JSON_ENSURE_ASCII);
        console_print_exactly(call->console, arena_printf(call->arena, "%s\n", dumped));
        free(dumped);
        json_decref(object);
    } else if (report.row_count > 0) {
        console_print(call->console, describe(&report, clock_now_ns() - began_ns, call->arena));
    }
    return status;
}
