#include "check/oclgrind.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define LIBRARY "liboclgrind-rt-icd.so"

/* Setting up --------------------------------------------------------------------------------- */

/* The library is installed beside the `oclgrind` command. */
static bool find_library(path_text *library) {
    static const char *const folders[] = {"lib/oclgrind", "lib64/oclgrind", "lib", "lib64"};
    const char *search = getenv("PATH");
    for (const char *at = search != NULL ? search : "/usr/bin"; *at != '\0';) {
        int length = (int)strcspn(at, ":");
        bool has_command = file_exists(path_format("%.*s/oclgrind", length, at).text);
        for (size_t i = 0; has_command && i < COUNT_OF(folders); i++) {
            *library = path_format("%.*s/../%s/" LIBRARY, length, at, folders[i]);
            if (file_exists(library->text)) {
                return true;
            }
        }
        at += length + (at[length] == ':');
    }
    return false;
}

bool oclgrind_choose(error *err) {
    path_text library;
    if (!find_library(&library)) {
        return fail(err, ERROR_SYSTEM,
                    "check runs kernels under Oclgrind, which is not installed, or not on the "
                    "PATH; on Debian and Ubuntu: sudo apt install oclgrind");
    }
    /* One is for ocl-icd, and one for Khronos's loader. */
    setenv("OCL_ICD_VENDORS", library.text, 1);
    setenv("OCL_ICD_FILENAMES", library.text, 1);
    /* A job is not to fail here for a limit that its own device does not have. It reads 32 bits. */
    setenv("OCLGRIND_GLOBAL_MEM_SIZE", "4294967295", 0);
    setenv("OCLGRIND_CONSTANT_MEM_SIZE", "4294967295", 0);
    setenv("OCLGRIND_LOCAL_MEM_SIZE", "4194304", 0);
    setenv("OCLGRIND_MAX_WGSIZE", "8192", 0);
    return true;
}

/* Where a scalar may stand for a vector, Oclgrind reads lanes that the scalar does not have. */
static void add_mended_functions(text *t, element_type type) {
    const char *scalar = scalar_name(type.scalar);
    type_text vector = element_name(type);
    const char *start = arena_printf(t->arena, "__attribute__((overloadable)) %s", vector.text);
    if (scalar_is_real(type.scalar)) {
        text_printf(t, "%s ldexp(%s _v, int _a) { return ldexp(_v, (int%" PRIu32 ")_a); }\n", start,
                    vector.text, type.lanes);
        return;
    }
    for (int i = 0; i < 2; i++) {
        const char *name = i == 0 ? "min" : "max";
        text_printf(t, "%s %s(%s _v, %s _a) { return %s(_v, (%s)_a); }\n", start, name, vector.text,
                    scalar, name, vector.text);
    }
    text_printf(t, "%s clamp(%s _v, %s _a, %s _b) { return min(max(_v, _a), _b); }\n", start,
                vector.text, scalar, scalar);
}

/* It rounds a negative real the wrong way, on its way to an integer by _rtp or _rtn. */
static void add_mended_conversions(text *t, element_type real) {
    for (scalar_type to = SCALAR_CHAR; to <= SCALAR_ULONG; to++) {
        type_text result = element_name((element_type){to, .lanes = real.lanes});
        for (int i = 0; scalar_is_signed(to) && i < 4; i++) {
            const char *saturation = i / 2 ? "_sat" : "";
            text_printf(t,
                        "__attribute__((overloadable)) %s convert_%s%s_rt%c(%s _v) { return "
                        "convert_%s%s(%s(_v)); }\n",
                        result.text, result.text, saturation, i % 2 ? 'p' : 'n',
                        element_name(real).text, result.text, saturation, i % 2 ? "ceil" : "floor");
        }
    }
}

program_source oclgrind_mend_source(const program_source *source, arena *a) {
    static const uint32_t widths[] = {1, 2, 3, 4, 8, 16};
    bool converts = strstr(source->text, "_rt") != NULL;
    text t = {.arena = a};
    text_add(&t, "#pragma OPENCL FP_CONTRACT OFF\n");
    for (scalar_type type = 0; type < SCALAR_TYPE_COUNT; type++) {
        /* An option may give one of these names another meaning. */
        text_printf(&t, "#if !defined %s && !defined min && !defined max && !defined clamp\n",
                    scalar_name(type));
        for (size_t i = 0; type != SCALAR_HALF && i < COUNT_OF(widths); i++) {
            if (widths[i] > 1) {
                add_mended_functions(&t, (element_type){type, .lanes = widths[i]});
            }
            if (converts && scalar_is_real(type)) {
                add_mended_conversions(&t, (element_type){type, .lanes = widths[i]});
            }
        }
        text_add(&t, "#endif\n");
    }
    text_add(&t, source->text);
    program_source mended = *source;
    mended.text = source->text[0] != '\0' ? text_string(&t) : "";
    program_source *programs = ARENA_ARRAY(a, program_source, source->program_count);
    for (uint32_t i = 0; i < source->program_count; i++) {
        programs[i] = oclgrind_mend_source(&source->programs[i], a);
    }
    mended.programs = programs;
    return mended;
}

bool oclgrind_start(oclgrind_mode mode, oclgrind_log *log, error *err) {
    int descriptor = memfd_create("oclgrind-log", MFD_CLOEXEC);
    if (descriptor < 0) {
        return fail_errno(err, ERROR_SYSTEM, "cannot make a file for Oclgrind's reports");
    }
    *log = (oclgrind_log){.file = {"Oclgrind's reports", descriptor, true}};
    setenv("OCLGRIND_LOG", path_format("/proc/self/fd/%d", descriptor).text, 1);
    setenv("OCLGRIND_MAX_ERRORS", "50000", 1);
    setenv("OCLGRIND_DATA_RACES", mode.finds_races ? "1" : "0", 1);
    setenv("OCLGRIND_QUICK", mode.is_quick ? "1" : "0", 1);
    /* An optimiser moves accesses from their lines, and makes instructions that it does not know.
     */
    setenv("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable", 0);
    unsetenv("OCLGRIND_INTERACTIVE");
    return true;
}

/* Reports ------------------------------------------------------------------------------------ */
/* A report is a headline, then lines that begin with a tab:
 *
 *   Invalid write of size 4 at global memory address 0x300000000000c
 *       Kernel: k
 *       Entity: Global(2,0,0) Local(2,0,0) Group(0,0,0)
 *         store float ...
 *       At line 3 (column 8) of k.cl:
 *         a line of source, which is the wrong one after a #line */

/* What follows the prefix and any spaces, or NULL. */
static char *after(char *line, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(line, prefix, length) == 0 ? line + length + strspn(line + length, " ") : NULL;
}

static report_kind kind_of(const char *headline) {
    static const char *const signs[REPORT_OTHER] = {
        [REPORT_READ] = "Invalid read",
        [REPORT_WRITE] = "Invalid write",
        [REPORT_RACE] = "data race",
        [REPORT_UNSUPPORTED] = "OCLGRIND FATAL",
        [REPORT_TOO_MANY] = "suppressing further errors",
    };
    report_kind kind = 0;
    while (kind < REPORT_OTHER && strstr(headline, signs[kind]) == NULL) {
        kind++;
    }
    return kind;
}

static oclgrind_report take_headline(char *line) {
    static const char *const spaces[] = {"global", "local", "private"};
    oclgrind_report r = {.kind = kind_of(line), .words = line};
    r.both_write = after(line, "Write-write") != NULL;
    const char *address = strstr(line, " memory address 0x");
    for (size_t i = 0; address != NULL && i < COUNT_OF(spaces); i++) {
        if (strstr(line, spaces[i]) != NULL) {
            r.space = spaces[i];
            r.address = strtoull(strchr(address, 'x') + 1, NULL, 16);
        }
    }
    return r;
}

static void take_place(char *rest, report_party *party) {
    party->line = (uint32_t)strtoul(rest, &rest, 10);
    char *column = after(rest, " (column");
    if (column != NULL) {
        party->column_bytes = (uint32_t)strtoul(column, &rest, 10);
    }
    char *mark = strstr(rest, " of ");
    char *end = mark != NULL ? strrchr(mark, ':') : NULL;
    if (end != NULL) {
        *end = '\0';
        party->mark = mark + strlen(" of ");
    }
}

static void take_detail(char *line, oclgrind_report *r, report_party **party) {
    char *place = after(line, "At line");
    char *item = line[0] != ' ' ? strstr(line, "Global(") : NULL;
    if (after(line, "Second entity:") != NULL) {
        *party = &r->parties[1];
    }
    if (place != NULL) {
        take_place(place, *party);
    } else if (item != NULL) {
        item[strcspn(item, " ")] = '\0';
        (*party)->item = item + strlen("Global");
    }
}

static void parse(char *said, arena *a, oclgrind_report **reports, uint32_t *count) {
    oclgrind_report *r = NULL;
    report_party *party = NULL;
    char *rest = NULL;
    for (char *line = strtok_r(said, "\n", &rest); line != NULL;
         line = strtok_r(NULL, "\n", &rest)) {
        if (r != NULL && r->kind == REPORT_UNSUPPORTED && strstr(r->words, "FATAL") != NULL) {
            r->words = line + strspn(line, "\t"); /* the cause follows its headline */
        } else if (line[0] != '\t') {
            r = ARENA_PUSH(a, *reports, *count);
            *r = take_headline(line);
            party = &r->parties[0];
        } else if (r != NULL) {
            take_detail(line + 1, r, &party);
        }
    }
}

bool oclgrind_read(oclgrind_log *log, arena *a, oclgrind_report **reports, uint32_t *count,
                   error *err) {
    uint64_t size_bytes = 0;
    if (!file_size(&log->file, &size_bytes, err)) {
        return false;
    }
    uint64_t new_bytes = size_bytes - min_u64(size_bytes, log->read_bytes);
    char *said = arena_alloc(a, new_bytes + 1, 1);
    if (!file_read_at(&log->file, said, new_bytes, log->read_bytes, err)) {
        return false;
    }
    log->read_bytes = size_bytes;
    parse(said, a, reports, count);
    return true;
}
