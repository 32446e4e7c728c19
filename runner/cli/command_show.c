/* `clrunner show`. What it finds is gathered as JSON, and the table is made from that. */
#include "cli/stored_jobs.h"

#include "base/safe_text.h"
#include "base/units.h"
#include "cli/table.h"
#include "output/output_format.h"
#include "store/history/amendment.h"
#include "store/history/changed_outputs.h"
#include "store/history/source_folder.h"
#include "store/history/starting_state.h"
#include "store/states/state_export.h"

#include <string.h>

#define MOST_STEPS_SHOWN 20

static json_t *or_null(json_t *value) {
    return value != NULL ? json_incref(value) : json_null();
}

/* Gathering ---------------------------------------------------------------------------------- */

static bool is_input(const identity_part *part, arena *a) {
    return identity_part_subject(part, "input file of buffer", a) != NULL
           || identity_part_subject(part, "file read into", a) != NULL;
}

static void add_identity(json_t *shown, const claim *c, arena *a) {
    json_t *params = json_object_get(shown, "params");
    json_t *inputs = json_object_get(shown, "inputs");
    json_object_set_new(shown, "identity", json_string(digest_hex(claim_identity(c)).text));
    for (uint32_t i = 0; i < c->identity.count; i++) {
        const identity_part *part = &c->identity.parts[i];
        const char *param = identity_part_subject(part, "param", a);
        if (param != NULL) {
            json_object_set_new(params, param,
                                state_number_to_json(number_from_format(part->value)));
        } else if (strcmp(part->name, "kernel source") == 0) {
            json_object_set_new(shown, "source_hash", json_safe_string(part->value));
        } else if (is_input(part, a)) {
            json_object_set_new(inputs, part->name, json_safe_string(part->value));
        }
    }
}

/* What only job.json knows of an output. */
static json_t *meaning_of(const json_t *report, const char *name) {
    const json_t *removed = json_object_get(json_object_get(report, "removed_outputs"), name);
    const json_t *written =
        removed != NULL
            ? removed
            : json_object_get(json_object_get(json_object_get(report, "job"), "outputs"), name);
    const json_t *meant =
        removed != NULL
            ? removed
            : json_object_get(json_object_get(json_object_get(report, "meaning"), "outputs"), name);
    static const char *const keys[] = {"every",  "from", "at",     "when",    "last",
                                       "reduce", "over", "points", "columns", "var"};
    json_t *known =
        json_pack("{so so sb sb}", "axes", or_null(json_object_get(meant, "axes")), "units",
                  or_null(json_object_get(meant, "units")), "removed", removed != NULL, "companion",
                  json_is_true(json_object_get(meant, "companion")));
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_object_set_new(known, keys[i], or_null(json_object_get(written, keys[i])));
    }
    return known;
}

static void add_layout(json_t *output, const struct_type *type) {
    json_t *fields = type != NULL ? json_object() : json_null();
    for (uint32_t i = 0; type != NULL && i < type->field_count; i++) {
        const struct_field *field = &type->fields[i];
        shape axes = {field->length > 0, {field->length}};
        if (field->type.lanes > 1) {
            axes.extent[axes.rank++] = field->type.lanes;
        }
        json_object_set_new(fields, field->name,
                            json_pack("{ss so so}", "type", scalar_name(field->type.scalar),
                                      "shape", state_shape_to_json(&axes), "offset",
                                      json_size(field->offset_bytes)));
    }
    json_object_set_new(output, "fields", fields);
    json_object_set_new(output, "struct_bytes",
                        type != NULL ? json_size(type->bytes) : json_null());
}

static void add_outputs(json_t *outputs, const stored_job *one, const claim *c,
                        const folder_state *stored, const json_t *report, arena *a) {
    const file *folder = FOLDER_AT(one->folder);
    const output_list *wanted = stored_job_outputs(one, a);
    for (const output_spec *spec = c->outputs; spec < c->outputs + c->output_count; spec++) {
        if (removed_output_is_gone(folder, wanted, spec)) {
            continue;
        }
        const output_progress *so_far =
            stored->progress != NULL ? progress_find(stored->progress, spec->name) : NULL;
        stored_progress removed;
        error ignored;
        if (so_far == NULL && removed_output_read(folder, spec, a, &removed, &ignored)) {
            so_far = progress_find(&removed, spec->name);
        }
        /* clang-format off */
        json_object_set_new(outputs, spec->name, json_pack("{ss so so sb ss so so}",
            "format", spec->format->name,
            "file", json_safe_string(layout_track(spec, TRACK_DATA).visible.text),
            "steps_file",
                json_safe_string(spec->lists_steps ? layout_track(spec, TRACK_STEPS).name.text : NULL),
            "complex", spec->is_complex,
            "type", ELEMENT_FULL_NAME(output_element(spec)),
            "shape", state_shape_to_json(&spec->shape),
            "frames", spec->framed ? json_size(so_far != NULL ? so_far->frames : 0) : json_null()));
        /* clang-format on */
        json_object_update_new(json_object_get(outputs, spec->name),
                               meaning_of(report, spec->name));
        add_layout(json_object_get(outputs, spec->name), spec->fields);
    }
}

static bool add_states(json_t *shown, const file *folder, const claim *c, arena *a, error *err) {
    state_contents contents;
    kept_states kept;
    if (!state_contents_of(c, a, &contents, err) || !stored_state_list(folder, a, &kept, err)) {
        return false;
    }
    json_object_set_new(shown, "buffers", state_buffers_to_json(&contents));
    for (const state_var *v = contents.vars; v < contents.vars + contents.var_count; v++) {
        json_object_set_new(json_object_get(shown, "vars"), v->name,
                            json_string(v->value.is_real ? "double" : "long"));
    }
    for (uint32_t i = 0; i < kept.count; i++) {
        json_array_append_new(json_object_get(shown, "checkpoints"), json_size(kept.items[i].step));
    }
    stored_progress head;
    error ignored;
    if (progress_read(folder, GENERATION_FAILED, a, &head, &ignored)) {
        json_object_set_new(shown, "failed_step", json_size(head.mark.step));
    }
    return true;
}

static void add_source(json_t *shown, const file *folder, const logger *log) {
    source_copy copy;
    error err;
    if (!source_folder_exists(folder)) {
        return;
    }
    if (!source_folder_check(folder, &copy, &err)) {
        log_warning(log, "%s; the next run of the job writes it again", err.message);
    }
    path_text path = file_path_in(folder, LAYOUT_SOURCE "/" SOURCE_JOB_FILE);
    json_object_set_new(shown, "source",
                        file_exists(path.text) ? json_safe_string(path.text) : json_null());
}

static void add_start(json_t *shown, const file *folder, const json_t *written) {
    starting_state start;
    if (starting_state_read(folder, &start)) {
        json_t *from =
            json_object_get(written, json_object_get(written, "job") ? "job" : "results");
        json_object_set_new(shown, "start",
                            json_pack("{so so}", "step", json_size(start.step), "from",
                                      or_null(json_is_string(from) ? from : NULL)));
    }
}

/* job.json is for people, and may hold anything. The records' word counts first. */
static void add_report(json_t *shown, const file *folder, const json_t *report,
                       const folder_state *stored) {
    static const char *const keys[] = {"version", "device",  "driver",
                                       "host",    "started", "finished"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *value = json_object_get(report, keys[i]);
        json_object_set_new(shown, keys[i], or_null(json_is_string(value) ? value : NULL));
    }
    json_object_update(json_object_get(shown, "params"),
                       json_object_get(json_object_get(report, "job"), "params"));
    add_start(shown, folder, json_object_get(json_object_get(report, "job"), "start"));
    json_object_set_new(shown, "time",
                        or_null(json_object_get(json_object_get(report, "meaning"), "time")));
    if (stored->progress != NULL) {
        json_object_set_new(shown, "version", json_safe_string(stored->progress->source.version));
        if (json_is_null(json_object_get(shown, "device"))) {
            json_object_set_new(shown, "device", json_safe_string(stored->progress->made_on));
        }
    }
}

/* A point's own name is "SWEEP/alpha=0.1,n=64", and no other job's has a slash. */
static json_t *point_of(const stored_job *one, const json_t *report, const json_t *params,
                        arena *a) {
    const char *recorded = json_string_value(json_object_get(report, "name"));
    const char *slash = strrchr(one->outputs == NULL && recorded ? recorded : one->own_name, '/');
    if (slash == NULL || strchr(slash, '=') == NULL) {
        return json_null();
    }
    json_t *point = json_object();
    for (char *rest = arena_string(a, slash + 1); rest != NULL;) {
        char *value = strsep(&rest, ",");
        const char *name = strsep(&value, "=");
        json_t *stored = json_object_get(params, name);
        if (value != NULL) {
            number n = number_from_format(value);
            bool is_number = strcmp(number_format(n).text, value) == 0;
            json_object_set_new(point, encoding_safe_copy(name, SAFE_FOR_JSON, a),
                                json_is_string(stored) ? json_incref(stored)
                                : is_number            ? state_number_to_json(n)
                                                       : json_safe_string(value));
        }
    }
    for (uint32_t i = 0; i < one->text_count; i++) {
        json_object_set_new(point, one->texts[i].name, json_safe_string(one->texts[i].value));
    }
    return point;
}

/* JSON has a string for some numbers too, such as "inf". */
static json_t *text_params_of(const stored_job *one, const json_t *report) {
    json_t *recorded = json_object_get(json_object_get(report, "meaning"), "text_params");
    if (json_is_array(recorded)) {
        return json_incref(recorded);
    }
    json_t *names = json_array();
    for (uint32_t i = 0; i < one->text_count; i++) {
        json_array_append_new(names, json_safe_string(one->texts[i].name));
    }
    return names;
}

static bool gather(const stored_job *one, const logger *log, json_t **out, error *err) {
    arena a = {0};
    const file *folder = FOLDER_AT(one->folder);
    folder_state stored;
    job_status status = stored_job_status(one, &a, &stored);
    /* clang-format off */
    json_t *shown = *out = json_pack("{so so ss so so sn sn sn sn s{} s{} s{} s{} s{} s[] sn}",
        "name", json_safe_string(one->name),
        "folder", json_safe_string(one->folder),
        "state", job_state_name(status.state),
        "step", json_size(status.step),
        "steps", status.steps != STEPS_UNKNOWN ? json_size(status.steps) : json_null(),
        "source", "start", "source_hash", "identity", "params", "inputs", "buffers", "vars",
        "outputs", "checkpoints", "failed_step");
    /* clang-format on */
    claim c;
    bool ok = stored_job_inspect(one, &a, &stored, err);
    json_t *report = json_from_file(folder, LAYOUT_REPORT, LAYOUT_REPORT_BYTES);
    add_report(shown, folder, report, &stored);
    add_source(shown, folder, log);
    if (stored_jobs_is_job_folder(one->folder) || stored.stage != STORED_NOTHING) {
        bool is_read = claim_read(folder, LAYOUT_CLAIM, &a, &c, err);
        if (is_read) {
            add_identity(shown, &c, &a);
            add_outputs(json_object_get(shown, "outputs"), one, &c, &stored, report, &a);
        }
        ok = is_read && ok && add_states(shown, folder, &c, &a, err);
    }
    json_object_set_new(shown, "point",
                        point_of(one, report, json_object_get(shown, "params"), &a));
    json_object_set_new(shown, "text_params", text_params_of(one, report));
    json_decref(report);
    arena_free(&a);
    return ok;
}

/* Describing --------------------------------------------------------------------------------- */

/* Of a string or a number. */
static const char *words(const json_t *value, arena *a) {
    if (json_is_number(value)) {
        number n = json_is_real(value) ? real_number(json_real_value(value))
                                       : integer_number(json_integer_value(value));
        return arena_string(a, number_format(n).text);
    }
    return json_is_string(value) ? json_string_value(value) : "";
}

static const char *words_at(const json_t *object, const char *key, arena *a) {
    return words(json_object_get(object, key), a);
}

/* Of a long list, both ends. */
static const char *listed(const json_t *array, arena *a) {
    text out = {.arena = a};
    size_t count = json_array_size(array);
    for (size_t i = 0; i < count; i++) {
        if (i < MOST_STEPS_SHOWN / 2 || count - i <= MOST_STEPS_SHOWN / 2) {
            text_printf(&out, "%s%s", i > 0 ? ", " : "", words(json_array_get(array, i), a));
        } else if (i == MOST_STEPS_SHOWN / 2) {
            text_printf(&out, ", (%zu more)", count - MOST_STEPS_SHOWN);
        }
    }
    return text_string(&out);
}

static const char *describe_item(const char *name, const json_t *item, arena *a) {
    if (!json_is_object(item)) {
        return arena_printf(a, "%s: %s", name, words(item, a));
    }
    const char *axes = listed(json_object_get(item, "shape"), a);
    const char *path = words_at(item, "file", a);
    const json_t *frames = json_object_get(item, "frames");
    uint64_t count = (uint64_t)json_integer_value(frames);
    text out = {.arena = a};
    text_printf(&out, "%s: ", path[0] != '\0' ? path : name);
    if (json_is_integer(frames)) {
        text_printf(&out, "%s frame%s of ", format_count(count).text, plural(count));
    }
    json_t *columns = json_object_get(item, "columns");
    if (json_is_object(columns)) {
        for (void *i = json_object_iter(columns); i != NULL;
             i = json_object_iter_next(columns, i)) {
            text_printf(&out, "%s%s", i == json_object_iter(columns) ? "the columns " : ", ",
                        json_object_iter_key(i));
        }
        return text_string(&out);
    }
    text_printf(&out, "%s%s%s%s", words_at(item, "type", a), axes[0] != '\0' ? "[" : "", axes,
                axes[0] != '\0' ? "]" : "");
    if (json_is_true(json_object_get(item, "complex"))) {
        text_printf(&out, " as complex numbers");
    }
    const json_t *over = json_object_get(item, "over");
    if (json_is_object(over)) {
        text_printf(&out, ", the %s over time", words_at(over, "op", a));
    }
    return text_string(&out);
}

static void add_row(table *rows, const char *label, const char *said) {
    if (said[0] != '\0') {
        table_pair(rows, label, "%s", said);
    }
}

static void add_rows(table *rows, const json_t *shown, const char *key) {
    json_t *items = json_object_get(shown, key);
    for (void *i = json_object_iter(items); i != NULL; i = json_object_iter_next(items, i)) {
        add_row(rows, i == json_object_iter(items) ? key : "",
                describe_item(json_object_iter_key(i), json_object_iter_value(i), rows->arena));
    }
}

static const char *describe(const json_t *shown, arena *a) {
    static const char *const facts[] = {"device", "driver", "host", "started", "finished"};
    static const char *const lists[] = {"params", "inputs", "buffers", "vars", "outputs"};
    const char *name = words_at(shown, "name", a);
    if (json_is_null(json_object_get(shown, "identity"))) {
        return arena_printf(a, "%s: no results to show in %s\n", name,
                            words_at(shown, "folder", a));
    }
    const char *source = words_at(shown, "source", a);
    const char *kept = listed(json_object_get(shown, "checkpoints"), a);
    table rows = {.arena = a, .indent = "  "};
    add_row(&rows, "folder", words_at(shown, "folder", a));
    add_row(&rows, "source",
            source[0] != '\0' ? source : "not kept; job.json has the job's settings");
    const json_t *start = json_object_get(shown, "start");
    if (json_is_object(start)) {
        const char *from = words_at(start, "from", a);
        table_pair(&rows, "start", "step %s%s%s", words_at(start, "step", a),
                   from[0] != '\0' ? " of " : "", from);
    }
    add_row(&rows, "kernels' hash", words_at(shown, "source_hash", a));
    add_row(&rows, "clrunner", words_at(shown, "version", a));
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        add_row(&rows, facts[i], words_at(shown, facts[i], a));
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        add_rows(&rows, shown, lists[i]);
    }
    add_row(&rows, "checkpoints", kept[0] != '\0' ? kept : "none");
    add_row(&rows, "failed state", words_at(shown, "failed_step", a));
    const char *steps = words_at(shown, "steps", a);
    return arena_printf(a, "%s: %s at step %s%s%s\n%s", name, words_at(shown, "state", a),
                        words_at(shown, "step", a), steps[0] != '\0' ? " of " : "", steps,
                        table_text(&rows));
}

exit_status command_show(const invocation *call) {
    stored_jobs jobs;
    exit_status status = stored_jobs_require(call, &jobs);
    bool is_whole = call->line->json || call->line->verbose || jobs.count <= LISTED_POINTS;
    for (uint32_t i = 0; i < (is_whole ? jobs.count : 1); i++) {
        json_t *shown = NULL;
        error err;
        if (!gather(&jobs.items[i], call->service.log, &shown, &err)) {
            error_add_context(&err, "job \"%s\"", jobs.items[i].name);
            status = exit_status_combine(status, command_failure(call, &err));
        }
        if (call->line->json) {
            console_print_item(call->console, shown);
            continue;
        }
        arena a = {0};
        console_print(call->console,
                      arena_printf(&a, "%s%s", i > 0 ? "\n" : "", describe(shown, &a)));
        arena_free(&a);
        json_decref(shown);
    }
    if (!is_whole) {
        console_print(call->console,
                      arena_printf(call->arena, "\nand %s more jobs. --verbose shows them all.\n",
                                   format_count(jobs.count - 1).text));
    }
    return status;
}
