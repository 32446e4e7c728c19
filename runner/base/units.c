#include "base/units.h"

#include "base/checked.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define DAY_NS (24 * HOUR_NS)
#define THOUSAND UINT64_C(1000)
#define MILLION (THOUSAND * THOUSAND)

typedef struct {
    const char *names; /* each between spaces */
    uint64_t worth;
} unit;

static const unit SIZE_UNITS[] = {
    {"  b byte bytes ", 1},
    {" k ki kib ", KIB},
    {" m mi mib ", MIB},
    {" g gi gib ", GIB},
    {" t ti tib ", GIB *KIB},
    {" p pi pib ", GIB *MIB},
    {" kb ", THOUSAND},
    {" mb ", MILLION},
    {" gb ", MILLION *THOUSAND},
    {" tb ", MILLION *MILLION},
    {" pb ", MILLION *MILLION *THOUSAND},
    {NULL, 0},
};

static const unit TIME_UNITS[] = {
    {" ms ", MILLISECOND_NS},
    {" s sec secs second seconds ", SECOND_NS},
    {" m min mins minute minutes ", MINUTE_NS},
    {" h hr hrs hour hours ", HOUR_NS},
    {" d day days ", DAY_NS},
    {NULL, 0},
};

typedef enum { AMOUNT_READ, AMOUNT_MALFORMED, AMOUNT_TOO_LARGE } amount_outcome;

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " \t");
}

static uint64_t read_unit(const char **cursor, const unit *units) {
    size_t length = 0;
    while (isalpha((unsigned char)(*cursor)[length])) {
        length++;
    }
    char word[16];
    if (length + 3 > sizeof word) {
        return 0;
    }
    snprintf(word, sizeof word, " %.*s ", (int)length, *cursor);
    *cursor = skip_spaces(*cursor + length);
    for (; units->names != NULL; units++) {
        if (strcasestr(units->names, word) != NULL) {
            return units->worth;
        }
    }
    return 0;
}

/* One decimal number and its unit, in exact arithmetic, rounded down. */
static amount_outcome read_amount(const char **cursor, const unit *units, uint64_t *out) {
    const char *at = skip_spaces(*cursor);
    uint64_t whole = 0;
    size_t digits = 0;
    for (; isdigit((unsigned char)*at) || (*at == '_' && digits > 0); at++) {
        if (*at != '_') {
            whole = capped_add(capped_mul(whole, 10), (uint64_t)(*at - '0'));
            digits++;
        }
    }
    const char *fraction = *at == '.' ? at + 1 : at;
    size_t fraction_digits = strspn(fraction, "0123456789");
    *cursor = skip_spaces(fraction + fraction_digits);
    uint64_t worth = read_unit(cursor, units);
    if (digits + fraction_digits == 0 || worth == 0) {
        return AMOUNT_MALFORMED;
    }
    uint64_t part = 0;
    while (fraction_digits > 0) {
        part = (part + (uint64_t)(fraction[--fraction_digits] - '0') * worth) / 10;
    }
    *out = capped_add(capped_mul(whole, worth), part);
    return *out > INT64_MAX ? AMOUNT_TOO_LARGE : AMOUNT_READ;
}

static const char *comma_hint(const char *written) {
    return strchr(written, ',') != NULL ? ", with a decimal point and no comma" : "";
}

bool parse_size(const char *written, uint64_t *bytes, error *err) {
    const char *at = written;
    amount_outcome outcome = read_amount(&at, SIZE_UNITS, bytes);
    if (outcome == AMOUNT_TOO_LARGE) {
        return fail(err, ERROR_INPUT, "the size \"%s\" is too large: it overflows 63 bits",
                    written);
    }
    if (outcome == AMOUNT_MALFORMED || *at != '\0') {
        return fail(err, ERROR_INPUT,
                    "\"%s\" is not a size; write one like 512MiB, 1.5 GB or 4096%s", written,
                    comma_hint(written));
    }
    return true;
}

bool parse_duration(const char *written, uint64_t *duration_ns, error *err) {
    const char *at = written;
    *duration_ns = 0;
    do {
        uint64_t part_ns = 0;
        if (read_amount(&at, TIME_UNITS, &part_ns) == AMOUNT_MALFORMED) {
            return fail(err, ERROR_INPUT,
                        "\"%s\" is not a duration; write one like 500ms, 30s, 10min or 1h30min%s",
                        written, comma_hint(written));
        }
        *duration_ns = capped_add(*duration_ns, part_ns);
    } while (*at != '\0');
    if (*duration_ns > INT64_MAX) {
        return fail(err, ERROR_INPUT, "the duration \"%s\" is too long", written);
    }
    return true;
}

/* Three digits, without needless zeros. */
static unit_text format_amount(double amount, const char *unit_name, double (*rounding)(double)) {
    double scale = amount < 10 ? 100 : (amount < 100 ? 10 : 1);
    unit_text out;
    snprintf(out.text, sizeof out.text, "%g %s", rounding(amount * scale) / scale, unit_name);
    return out;
}

static unit_text format_size(uint64_t bytes, double (*rounding)(double)) {
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t level = 0;
    for (; amount >= (double)KIB; level++) {
        amount /= (double)KIB;
    }
    return format_amount(amount, names[level], rounding);
}

unit_text format_bytes(uint64_t bytes) {
    return format_size(bytes, round);
}

unit_text format_bytes_up(uint64_t bytes) {
    return format_size(bytes, ceil);
}

unit_text format_duration(uint64_t duration_ns) {
    static const struct {
        uint64_t major_ns, minor_ns;
        const char *major, *minor;
    } pairs[] = {{DAY_NS, HOUR_NS, "d", "h"},
                 {HOUR_NS, MINUTE_NS, "h", "min"},
                 {MINUTE_NS, SECOND_NS, "min", "s"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        uint64_t major = duration_ns / pairs[i].major_ns;
        uint64_t minor = duration_ns % pairs[i].major_ns / pairs[i].minor_ns;
        if (major > 0) {
            unit_text out;
            int used = snprintf(out.text, sizeof out.text, "%" PRIu64 " %s", major, pairs[i].major);
            if (minor > 0) {
                snprintf(out.text + used, sizeof out.text - (size_t)used, " %" PRIu64 " %s", minor,
                         pairs[i].minor);
            }
            return out;
        }
    }
    return duration_ns >= SECOND_NS
               ? format_amount((double)duration_ns / (double)SECOND_NS, "s", round)
               : format_amount((double)duration_ns / (double)MILLISECOND_NS, "ms", round);
}

unit_text format_count(uint64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    unit_text out = {{0}};
    char *at = out.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            *at++ = ',';
        }
        *at++ = digits[i];
    }
    return out;
}
