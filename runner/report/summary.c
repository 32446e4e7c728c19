#include "report/summary.h"

#include "base/clock.h"
#include "base/safe_text.h"
#include "base/text.h"
#include "output/csv_name.h"
#include "output/output_format.h"
#include "report/status.h"
#include "store/lock.h"

#include <string.h>

#define LOCK_PATIENCE_NS (120 * SECOND_NS)
#define SUMMARY_FILE_BYTES GIB

/* Writing takes at most one part in this many of the time. */
enum { TIME_SHARE = 100 };

typedef struct {
    const job_sweep *sweep;
    bool has_notes;
} touched_sweep;

struct summary {
    job_file *jobs;
    const data_prober *prober;
    const char *results_folder;
    arena *arena;
    bool *noted;          /* by entry */
    uint32_t *touched_at; /* by a sweep's first entry: 1 + its index in `touched`, or 0 */
    touched_sweep *touched;
    uint32_t touched_count;
    uint64_t due_ns;
};

/* One rewriting of one sweep's file. */
typedef struct {
    summary *summary;
    const job_sweep *sweep;
    bool final;
    arena *arena;
    const char **outputs; /* the names of those with one number a frame */
    uint32_t output_count;
    text table;
} rewriting;

summary *summary_open(job_file *jobs, const data_prober *prober, const char *results_folder,
                      arena *a) {
    summary *s = ARENA_NEW(a, summary);
    *s = (summary){.jobs = jobs,
                   .prober = prober,
                   .results_folder = results_folder,
                   .arena = a,
                   .noted = ARENA_ARRAY(a, bool, jobs->entry_count),
                   .touched_at = ARENA_ARRAY(a, uint32_t, jobs->entry_count)};
    return s;
}

void summary_note(summary *s, uint32_t entry) {
    const job_sweep *sweep = s->jobs->entries[entry].sweep;
    if (sweep == NULL) {
        return;
    }
    uint32_t *at = &s->touched_at[sweep->first_entry];
    if (*at == 0) {
        ARENA_PUSH(s->arena, s->touched, s->touched_count)->sweep = sweep;
        *at = s->touched_count;
    }
    s->touched[*at - 1].has_notes = true;
    s->noted[entry] = true;
}

/* Keeps a row on one line. */
static void add_name(const char *name, text *out) {
    name = encoding_safe_copy(name, SAFE_FOR_ONE_LINE, out->arena);
    text_add(out, csv_name(name, "", arena_alloc(out->arena, CSV_NAME_BYTES(strlen(name)), 1)));
}

/* A reader of tables keeps only one of two columns that share a name. */
static const char *output_column(const rewriting *r, const char *name) {
    bool is_taken = strcmp(name, "state") == 0;
    for (uint32_t i = 0; i < r->sweep->param_count; i++) {
        is_taken |= strcmp(name, r->sweep->params[i]) == 0;
    }
    return is_taken ? arena_printf(r->arena, "%s (output)", name) : name;
}

/* The first point that resolves names the columns, so every runner finds the same. */
static void add_header(rewriting *r) {
    const job *j = NULL;
    error ignored;
    for (uint32_t i = 0; i < r->sweep->entry_count; i++) {
        if (job_resolve(r->summary->jobs, r->sweep->first_entry + i, r->summary->prober, r->arena,
                        &j, &ignored)) {
            break;
        }
        j = NULL;
    }
    for (uint32_t i = 0; i < r->sweep->param_count; i++) {
        add_name(r->sweep->params[i], &r->table);
        text_add(&r->table, ",");
    }
    text_add(&r->table, "state");
    for (uint32_t i = 0; j != NULL && i < j->output_count; i++) {
        const output_spec *output = &j->outputs[i].spec;
        if (!output_has(output, FORMAT_IS_PICTURE) && shape_count(&output->shape) == 1) {
            *ARENA_PUSH(r->arena, r->outputs, r->output_count) = output->name;
            text_add(&r->table, ",");
            add_name(output_column(r, output->name), &r->table);
        }
    }
    text_add(&r->table, "\n");
}

/* A param that a listed point leaves out has the job's own value. */
static void add_params(rewriting *r, uint32_t entry, const job *j) {
    const char *const *values = r->summary->jobs->entries[entry].values;
    for (uint32_t i = 0; i < r->sweep->param_count; i++) {
        text_add(&r->table, values[i] != NULL ? values[i] : "");
        for (uint32_t k = 0; values[i] == NULL && j != NULL && k < j->param_count; k++) {
            if (strcmp(j->params[k].name, r->sweep->params[i]) == 0) {
                text_add(&r->table, number_format(j->params[k].value).text);
            }
        }
        text_add(&r->table, ",");
    }
}

static void add_fresh_row(rewriting *r, uint32_t entry) {
    const summary *s = r->summary;
    arena scratch = {0};
    const job *j = NULL;
    error ignored;
    if (!job_resolve(s->jobs, entry, s->prober, &scratch, &j, &ignored)) {
        j = NULL;
    }
    add_params(r, entry, j);
    folder_state stored;
    job_status status = status_read(s->results_folder, s->jobs->entries[entry].name,
                                    j != NULL ? j->steps : 0, &scratch, &stored);
    text_add(&r->table, job_state_name(status.state));
    for (uint32_t i = 0; i < r->output_count; i++) {
        number value;
        bool known =
            stored.stage != STORED_NOTHING && folder_last_value(&stored, r->outputs[i], &value);
        text_printf(&r->table, ",%s", known ? number_format(value).text : "");
    }
    text_add(&r->table, "\n");
    arena_free(&scratch);
}

/* Whether an old row is this point's, whole, and of a state that only its runner would change. */
static bool still_holds(const rewriting *r, const job_entry *entry, const char *row,
                        size_t length) {
    uint32_t commas = 0;
    for (size_t i = 0; i < length; i++) {
        commas += row[i] == ',';
    }
    if (row[length] != '\n' || commas != r->sweep->param_count + r->output_count) {
        return false;
    }
    for (uint32_t i = 0; i < r->sweep->param_count; i++) {
        size_t cell = strcspn(row, ",");
        const char *value = entry->values[i];
        if (value != NULL && (strlen(value) != cell || strncmp(row, value, cell) != 0)) {
            return false;
        }
        row += cell + 1;
    }
    return strncmp(row, "running", strlen("running")) != 0;
}

static void add_rows(rewriting *r, const char *old_rows) {
    summary *s = r->summary;
    for (uint32_t i = 0; i < r->sweep->entry_count; i++) {
        uint32_t index = r->sweep->first_entry + i;
        const job_entry *entry = &s->jobs->entries[index];
        size_t length = strcspn(old_rows, "\n");
        bool is_ours = s->noted[index] || (r->final && entry->selected);
        if (!is_ours && still_holds(r, entry, old_rows, length)) {
            text_add_bytes(&r->table, old_rows, length + 1);
        } else {
            add_fresh_row(r, index);
        }
        old_rows += length + (old_rows[length] == '\n');
    }
}

/* Every summary has a column "state". Any other file in its place is somebody's own. */
static bool set_aside_if_foreign(const char *path, const char *contents, error *err) {
    if (contents[0] == '\0' || memmem(contents, strcspn(contents, "\n"), "state", 5) != NULL) {
        return true;
    }
    uint32_t turn = 1;
    while (file_exists(path_format("%s.%" PRIu32, path, turn).text)) {
        turn++;
    }
    return file_rename_in(NULL, path, path_format("%s.%" PRIu32, path, turn).text, err);
}

static bool rewrite(rewriting *r, const char *path, error *err) {
    char *found = NULL;
    error ignored;
    const char *old =
        file_read_all(path, SUMMARY_FILE_BYTES, r->arena, &found, NULL, &ignored) ? found : "";
    add_header(r);
    bool same_columns = strncmp(old, text_string(&r->table), r->table.length) == 0;
    add_rows(r, same_columns ? old + r->table.length : "");
    return strcmp(old, text_string(&r->table)) == 0
           || (set_aside_if_foreign(path, old, err)
               && file_replace(path, text_string(&r->table), r->table.length, FILE_DURABLE, err));
}

/* Leaves the lock not held where another runner has it and there will be a later chance. */
static bool take_lock(const char *folder, bool final, folder_lock *lock, error *err) {
    uint64_t deadline_ns = clock_now_ns() + LOCK_PATIENCE_NS;
    for (uint64_t pause_ns = MILLISECOND_NS;; pause_ns = min_u64(2 * pause_ns, SECOND_NS / 2)) {
        lock_holder holder = {0};
        if (lock_take(folder, lock, &holder, err) || (holder.is_held && !final)) {
            return true;
        }
        if (!holder.is_held || clock_now_ns() > deadline_ns) {
            return false;
        }
        clock_sleep_ns(pause_ns + clock_now_ns() % pause_ns); /* waiters drift apart */
    }
}

static bool flush_sweep(summary *s, touched_sweep *touched, bool final, error *err) {
    arena scratch = {0};
    const job_sweep *sweep = touched->sweep;
    const char *folder = path_join(&scratch, s->results_folder, sweep->name);
    const char *path = path_join(&scratch, folder, "summary.csv");
    rewriting r = {
        .summary = s, .sweep = sweep, .final = final, .arena = &scratch, .table.arena = &scratch};
    folder_lock lock = {0};
    bool ok = take_lock(folder, final, &lock, err) && (!lock.is_held || rewrite(&r, path, err));
    if (ok && lock.is_held) {
        touched->has_notes = false;
        memset(&s->noted[sweep->first_entry], 0, sweep->entry_count * sizeof *s->noted);
    }
    lock_release(&lock);
    if (!ok) {
        error_add_context(err, "the summary of sweep \"%s\"", sweep->name);
    }
    arena_free(&scratch);
    return ok;
}

bool summary_flush(summary *s, bool final, error *err) {
    uint64_t began_ns = clock_now_ns();
    if (!final && began_ns < summary_due_ns(s)) {
        return true;
    }
    bool ok = true;
    for (uint32_t i = 0; i < s->touched_count; i++) {
        error later; /* waiting for a lock fills an error too, and the first failure must stand */
        if (final || s->touched[i].has_notes) {
            ok = flush_sweep(s, &s->touched[i], final, ok ? err : &later) && ok;
        }
    }
    s->due_ns = began_ns + max_u64((clock_now_ns() - began_ns) * TIME_SHARE, STATUS_INTERVAL_NS);
    return ok;
}

uint64_t summary_due_ns(const summary *s) {
    for (uint32_t i = 0; i < s->touched_count; i++) {
        if (s->touched[i].has_notes) {
            return s->due_ns;
        }
    }
    return UINT64_MAX;
}
