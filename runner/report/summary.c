#include "report/summary.h"

#include "base/clock.h"
#include "base/safe_text.h"
#include "base/text.h"
#include "output/csv_name.h"
#include "output/output_format.h"
#include "report/status.h"
#include "store/file_names.h"
#include "store/lock.h"

#include <stdlib.h>
#include <string.h>

#define LOCK_PATIENCE_NS (120 * SECOND_NS)
#define SUMMARY_NAME "summary.csv"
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
    summary_product *product_of;
    void *context;
    arena *arena;
    bool *noted;          /* by entry */
    uint32_t *touched_at; /* by a sweep's first entry: 1 + its index in `touched`, or 0 */
    touched_sweep *touched;
    uint32_t touched_count;
    uint64_t due_ns;
    uint64_t final_since_ns; /* 0 before the first final flush */
};

/* What is kept beside a summary, in hexadecimal. It is written first, so either table may be there.
 */
typedef struct {
    digest_text before, table;
    digest_text experiment; /* of `table`: the product of the sweep's first point */
} written_note;

/* One rewriting of one sweep's file. */
typedef struct {
    summary *summary;
    const job_sweep *sweep;
    arena *arena;
    const char **outputs; /* the names of those with one number a frame */
    uint32_t output_count;
    text table;
    bool has_own_results, has_other_results;
} rewriting;

summary *summary_open(job_file *jobs, const data_prober *prober, const char *results_folder,
                      summary_product *product_of, void *context, arena *a) {
    summary *s = ARENA_NEW(a, summary);
    *s = (summary){.jobs = jobs,
                   .prober = prober,
                   .results_folder = results_folder,
                   .product_of = product_of,
                   .context = context,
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
        if (!output_has(output, FORMAT_IS_PICTURE) && output->columns == NULL
            && shape_count(&output->shape) == 1 && output->fields == NULL
            && !output->is_companion) {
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
        const char *value = values[i];
        for (uint32_t k = 0; value == NULL && j != NULL && k < j->param_count; k++) {
            const job_value *own = &j->params[k];
            if (strcmp(own->name, r->sweep->params[i]) == 0) {
                value = own->text != NULL ? own->text
                                          : arena_string(r->arena, number_format(own->value).text);
            }
        }
        if (value != NULL && r->sweep->is_text[i]) {
            add_name(value, &r->table);
        } else if (value != NULL) {
            text_add(&r->table, value);
        }
        text_add(&r->table, ",");
    }
}

static bool is_of_another_experiment(const summary *s, uint32_t entry, const job *j,
                                     const folder_state *stored) {
    if (j == NULL || stored->stage == STORED_NOTHING) {
        return false;
    }
    digest product = s->product_of(s->context, entry);
    return !digest_equal(product, (digest){0})
           && !digest_equal(product, digest_add_u64(stored->identity, j->steps));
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
    output_list outputs = j != NULL ? job_output_specs(j, &scratch) : (output_list){0};
    job_status status = status_read(s->results_folder, s->jobs->entries[entry].name,
                                    j != NULL ? j->steps : 0, &outputs, &scratch, &stored);
    if (is_of_another_experiment(s, entry, j, &stored)) {
        r->has_other_results = true;
        status.state = STATE_PENDING;
        stored = (folder_state){0};
    }
    r->has_own_results |= stored.stage != STORED_NOTHING;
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
        if (value == NULL || strlen(value) != cell || strncmp(row, value, cell) != 0) {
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
        bool is_ours = s->noted[index] || (s->final_since_ns > 0 && entry->selected);
        if (!is_ours && still_holds(r, entry, old_rows, length)) {
            text_add_bytes(&r->table, old_rows, length + 1);
            r->has_own_results = true;
        } else {
            add_fresh_row(r, index);
        }
        old_rows += length + (old_rows[length] == '\n');
    }
}

/* Whose file it is ---------------------------------------------------------------------------- */

static bool is_state(const char *cell, size_t length) {
    for (job_state state = 0; state < STATE_COUNT; state++) {
        if (strlen(job_state_name(state)) == length
            && memcmp(cell, job_state_name(state), length) == 0) {
            return true;
        }
    }
    return false;
}

/* For a summary with no note, as earlier versions left them: its rows have a state in the column
 * "state" and numbers in all others, and nobody has put a column behind those of `header`. */
static bool looks_like_a_summary(const char *table, const text *header) {
    const char *rows = strchr(table, '\n');
    const char *title = strstr(table, ",state");
    if (rows == NULL || title == NULL || title > rows
        || strchr(",\n", title[strlen(",state")]) == NULL
        || (strncmp(table, header->bytes, header->length - 1) == 0
            && table[header->length - 1] != '\n')) {
        return false;
    }
    uint64_t states = 0;
    uint64_t lines = 0;
    for (const char *cell = rows + 1; *cell != '\0';) {
        size_t length = strcspn(cell, ",\n");
        char *end = NULL;
        (void)strtod(cell, &end);
        if (length > 0 && end != cell + length && !is_state(cell, length)) {
            return false;
        }
        states += is_state(cell, length);
        lines += cell[length] == '\n';
        cell += length + (cell[length] != '\0');
    }
    return lines > 0 && states == lines;
}

static bool set_aside(const file *folder, error *err) {
    for (uint32_t turn = 1;; turn++) {
        file_name name = layout_name(SUMMARY_NAME ".%" PRIu32, turn);
        file_facts facts;
        if (!file_look_in(folder, name.text, &facts, err)) {
            return false;
        }
        if (facts.kind == FILE_ABSENT) {
            return file_rename_in(folder, SUMMARY_NAME, name.text, err);
        }
    }
}

/* Writing ------------------------------------------------------------------------------------ */

static bool is_digest(const digest_text *a, const digest_text *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static bool rewrite(rewriting *r, const folder_lock *lock, error *err) {
    const file *folder = &lock->folder;
    file_facts facts;
    if (!file_look_in(folder, SUMMARY_NAME, &facts, err)) {
        return false;
    }
    char *old = NULL;
    char *kept = NULL;
    uint64_t old_bytes = 0;
    uint64_t kept_bytes = 0;
    error ignored;
    bool is_read = facts.kind == FILE_REGULAR
                   && file_read_all_in(folder, SUMMARY_NAME, SUMMARY_FILE_BYTES, r->arena, &old,
                                       &old_bytes, &ignored);
    const written_note *was =
        file_read_all_in(folder, LAYOUT_SUMMARY_NOTE, KIB, r->arena, &kept, &kept_bytes, &ignored)
                && kept_bytes == sizeof *was
            ? (const void *)kept
            : NULL;
    written_note note = {.before = digest_hex(digest_of(old, is_read ? old_bytes : 0)),
                         .experiment = digest_hex(
                             r->summary->product_of(r->summary->context, r->sweep->first_entry))};
    add_header(r);
    bool is_latest = is_read && was != NULL && is_digest(&note.before, &was->table);
    bool is_ours = facts.kind == FILE_ABSENT || is_latest
                   || (is_read
                       && (old_bytes == 0
                           || (was != NULL ? is_digest(&note.before, &was->before)
                                           : looks_like_a_summary(old, &r->table))));
    bool rows_hold = is_latest && is_digest(&note.experiment, &was->experiment)
                     && strncmp(old, r->table.bytes, r->table.length) == 0;
    add_rows(r, rows_hold ? old + r->table.length : "");
    note.table = digest_hex(digest_of(r->table.bytes, r->table.length));
    bool is_same = is_read && is_digest(&note.before, &note.table);
    /* The rows were read by their paths. And a job that was refused has changed nothing. */
    if ((is_same && rows_hold) || lock_has_moved(lock)
        || (r->has_other_results && !r->has_own_results)) {
        return true;
    }
    note.before = is_ours ? note.before : note.table;
    return (is_ours || is_same || set_aside(folder, err))
           && file_replace_in(folder, LAYOUT_SUMMARY_NOTE, &note, sizeof note, FILE_DURABLE, err)
           && (is_same
               || file_replace_in(folder, SUMMARY_NAME, r->table.bytes, r->table.length,
                                  FILE_DURABLE, err));
}

/* Leaves the sweep's notes where another runner has the lock and there will be a later chance. */
static bool flush_sweep(summary *s, touched_sweep *touched, error *err) {
    arena scratch = {0};
    const job_sweep *sweep = touched->sweep;
    rewriting r = {.summary = s, .sweep = sweep, .arena = &scratch, .table.arena = &scratch};
    bool is_final = s->final_since_ns > 0;
    folder_lock lock;
    lock_holder other;
    bool ok =
        lock_take(path_join(&scratch, s->results_folder, sweep->name), &lock, &other, err)
            ? rewrite(&r, &lock, err)
            : other.is_held && (!is_final || clock_now_ns() - s->final_since_ns < LOCK_PATIENCE_NS);
    if (ok ? lock.is_held : is_final) {
        touched->has_notes = false;
        memset(&s->noted[sweep->first_entry], 0, sweep->entry_count * sizeof *s->noted);
    }
    lock_release(&lock);
    arena_free(&scratch);
    return ok || fail_within(err, "the summary of sweep \"%s\"", sweep->name);
}

bool summary_flush(summary *s, bool final, error *err) {
    uint64_t began_ns = clock_now_ns();
    if (final && s->final_since_ns == 0) {
        s->final_since_ns = s->due_ns = began_ns;
        for (uint32_t i = 0; i < s->touched_count; i++) {
            s->touched[i].has_notes = true;
        }
    }
    if (began_ns < summary_due_ns(s)) {
        return true;
    }
    bool ok = true;
    for (uint32_t i = 0; i < s->touched_count; i++) {
        error later; /* a lock that is taken fills an error too, and the first failure must stand */
        if (s->touched[i].has_notes) {
            ok = flush_sweep(s, &s->touched[i], ok ? err : &later) && ok;
        }
    }
    uint64_t now_ns = clock_now_ns();
    uint64_t pause_ns = clamp_u64((now_ns - s->final_since_ns) / 2, MILLISECOND_NS, SECOND_NS / 2);
    s->due_ns = final ? now_ns + pause_ns + now_ns % pause_ns /* waiters drift apart */
                      : began_ns + max_u64((now_ns - began_ns) * TIME_SHARE, STATUS_INTERVAL_NS);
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
