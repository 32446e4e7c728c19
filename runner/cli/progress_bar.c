#include "cli/progress_bar.h"

#include "base/checked.h"
#include "base/safe_text.h"
#include "base/units.h"
#include "cli/display.h"

#include <string.h>

#define CENTURY_NS (HOUR_NS * 24 * 36525)

/* In the order in which they are shown. */
typedef enum { FIELD_STEP, FIELD_RATE, FIELD_LEFT, FIELD_MEMORY, FIELD_COUNT } field;

enum { GAP = 2, PERCENT_COLUMNS = 5, LEAST_NAME = 20, LEAST_BAR = 6, MOST_BAR = 40 };

static double fraction_done(const job_status *status) {
    return status->step >= status->steps ? 1 : (double)status->step / (double)status->steps;
}

uint32_t progress_percent(const job_status *status) {
    uint64_t percent = (uint64_t)(fraction_done(status) * 100 + 1e-9);
    return (uint32_t)min_u64(percent, status->step >= status->steps ? 100 : 99);
}

/* Three figures: "950", "1.21k", "34.5M". */
static const char *rounded(double value, arena *a) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t power = 0;
    for (; value >= 999.5 && power + 1 < COUNT_OF(prefixes); power++) {
        value /= 1000;
    }
    return arena_printf(a, "%.3g%s", value, prefixes[power]);
}

static const char *rate_in(const job_status *status, const char *unit, arena *a) {
    double rate = status->steps_per_second;
    if (rate <= 0) {
        return "";
    }
    return rate < 1 ? arena_printf(a, "%s s/step", rounded(1 / rate, a))
                    : arena_printf(a, "%s%s/s", rounded(rate, a), unit);
}

const char *progress_rate(const job_status *status, arena *a) {
    return rate_in(status, " steps", a);
}

const char *progress_left(const job_status *status, arena *a) {
    if (status->left_ns > CENTURY_NS) { /* the figure itself ends at about three */
        return "100+ years";
    }
    uint64_t unit_ns = status->left_ns > 3 * MINUTE_NS ? MINUTE_NS : SECOND_NS;
    uint64_t left_ns = round_up(status->left_ns, unit_ns);
    const char *bound = status->may_stop_early ? "at most " : "";
    return left_ns == 0 ? "" : arena_printf(a, "%s%s", bound, format_duration(left_ns).text);
}

static const char *memory_with(const job_status *status, const char *between, arena *a) {
    if (status->memory_bytes == 0) {
        return "";
    }
    unit_text used = format_bytes(round_up(status->memory_bytes, MIB));
    if (status->budget_bytes == 0 || status->budget_bytes == UINT64_MAX) {
        return arena_string(a, used.text);
    }
    return arena_printf(a, "%s%s%s", used.text, between, format_bytes(status->budget_bytes).text);
}

const char *progress_memory(const job_status *status, arena *a) {
    return memory_with(status, " of ", a);
}

const char *progress_sentence(const job_status *status, arena *a) {
    text out = {.arena = a};
    text_printf(&out, "job \"%s\": step %s of %s (%" PRIu32 "%%)", status->name,
                format_count(status->step).text, format_count(status->steps).text,
                progress_percent(status));
    const char *const parts[][2] = {{progress_rate(status, a), ""},
                                    {progress_left(status, a), " left"},
                                    {progress_memory(status, a), ""}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i][0][0] != '\0') {
            text_printf(&out, ", %s%s", parts[i][0], parts[i][1]);
        }
    }
    return text_string(&out);
}

/* The bar ------------------------------------------------------------------------------------ */

typedef struct {
    const char *name;
    const char *fields[FIELD_COUNT];
} line_parts;

/* Columns for each part; 0 leaves it out. */
typedef struct {
    size_t name, bar, fields[FIELD_COUNT];
} layout;

static line_parts parts_of(const job_status *status, bool terse, arena *a) {
    const char *left = progress_left(status, a);
    line_parts parts = {.name = encoding_safe_copy(status->name, SAFE_FOR_ONE_LINE, a)};
    parts.fields[FIELD_STEP] = terse ? arena_printf(a, "%s/%s", rounded((double)status->step, a),
                                                    rounded((double)status->steps, a))
                                     : arena_printf(a, "%s/%s", format_count(status->step).text,
                                                    format_count(status->steps).text);
    parts.fields[FIELD_RATE] = rate_in(status, terse ? "" : " steps", a);
    parts.fields[FIELD_LEFT] = status->activity != NULL ? status->activity
                               : left[0] != '\0'        ? arena_printf(a, "%s left", left)
                                                        : "";
    parts.fields[FIELD_MEMORY] = memory_with(status, terse ? "/" : " of ", a);
    return parts;
}

/* Columns hold the widest figure that is likely, so that they stand still as figures change. */
static layout measure(const job_status *jobs, const line_parts *parts, uint32_t count, bool terse) {
    layout l = {.bar = LEAST_BAR};
    l.fields[FIELD_RATE] = strlen(terse ? "1.23k/s" : "1.23k steps/s");
    l.fields[FIELD_LEFT] = strlen("checkpoint");
    for (uint32_t i = 0; i < count; i++) {
        size_t step = terse ? strlen(strchr(parts[i].fields[FIELD_STEP], '/')) + strlen("1.23k")
                            : 2 * strlen(format_count(jobs[i].steps).text) + 1;
        l.name = max_u64(l.name, display_width(parts[i].name));
        l.fields[FIELD_STEP] = max_u64(l.fields[FIELD_STEP], step);
        for (field f = 0; f < FIELD_COUNT; f++) {
            l.fields[f] = max_u64(l.fields[f], strlen(parts[i].fields[f]));
        }
    }
    return l;
}

static size_t width_of(const layout *l) {
    size_t width = l->name + (l->bar > 0 ? 1 + l->bar : 0) + PERCENT_COLUMNS;
    for (field f = 0; f < FIELD_COUNT; f++) {
        width += l->fields[f] > 0 ? GAP + l->fields[f] : 0;
    }
    return width;
}

/* Gives up the least useful parts until the line fits, and lends what is over to name and bar. */
static void shrink(layout *l, size_t columns) {
    size_t whole_name = l->name;
    l->name = min_u64(l->name, LEAST_NAME);
    size_t *const sacrifices[] = {&l->bar,
                                  &l->fields[FIELD_RATE],
                                  &l->fields[FIELD_STEP],
                                  &l->fields[FIELD_MEMORY],
                                  &l->fields[FIELD_LEFT],
                                  &l->name};
    for (size_t i = 0; i < COUNT_OF(sacrifices) && width_of(l) > columns; i++) {
        *sacrifices[i] = 0;
    }
    l->name = min_u64(whole_name, l->name + capped_sub(columns, width_of(l)));
    if (l->bar > 0) {
        l->bar = min_u64(MOST_BAR, l->bar + capped_sub(columns, width_of(l)));
    }
}

/* Points of one sweep may differ only in the middle of their names, so where those must be cut,
 * what they all begin with goes first. */
static void drop_common_start(line_parts *parts, uint32_t count, size_t width, arena *a) {
    size_t common = count > 1 ? strlen(parts[0].name) : 0;
    bool all_fit = true;
    for (uint32_t i = 0; i < count; i++) {
        all_fit &= display_width(parts[i].name) <= width;
        while (strncmp(parts[i].name, parts[0].name, common) != 0) {
            common--;
        }
    }
    while (common > 0 && strchr("/,", parts[0].name[common - 1]) == NULL) {
        common--;
    }
    for (uint32_t i = 0; !all_fit && common > 0 && i < count; i++) {
        parts[i].name = arena_printf(a, "..%s", parts[i].name + common);
    }
}

static void add_bar(double fraction, size_t width, progress_style style, text *out) {
    size_t full = (size_t)(fraction * (double)width);
    bool lines = style.has_unicode;
    text_add(out, style.has_colour ? " \x1b[32m" : " ");
    for (size_t i = 0; i < width; i++) {
        text_add(out, i == full && style.has_colour ? "\x1b[0;2m" : "");
        text_add(out, i < full ? (lines ? "\u2501" : "#") : (lines ? "\u2500" : "-"));
    }
    text_add(out, style.has_colour ? "\x1b[m" : "");
}

static const char *line_of(const job_status *status, const line_parts *parts, const layout *l,
                           progress_style style, arena *a) {
    text out = {.arena = a};
    display_fit(parts->name, l->name, &out);
    if (l->bar > 0) {
        add_bar(fraction_done(status), l->bar, style, &out);
    }
    if (style.columns >= PERCENT_COLUMNS) {
        text_printf(&out, " %3" PRIu32 "%%", progress_percent(status));
    }
    for (field f = 0; f < FIELD_COUNT; f++) {
        if (l->fields[f] > 0) {
            text_printf(&out, "%*s", (int)(GAP + l->fields[f]), parts->fields[f]);
        }
    }
    return text_string(&out);
}

const char *const *progress_lines(const job_status *jobs, uint32_t count, progress_style style,
                                  arena *a) {
    bool terse = style.columns < 110;
    line_parts *parts = ARENA_ARRAY(a, line_parts, count);
    for (uint32_t i = 0; i < count; i++) {
        parts[i] = parts_of(&jobs[i], terse, a);
    }
    layout l = measure(jobs, parts, count, terse);
    shrink(&l, style.columns);
    drop_common_start(parts, count, l.name, a);
    const char **lines = ARENA_ARRAY(a, const char *, count);
    for (uint32_t i = 0; i < count; i++) {
        lines[i] = line_of(&jobs[i], &parts[i], &l, style, a);
    }
    return lines;
}
