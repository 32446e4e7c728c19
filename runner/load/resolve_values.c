/* A job's names, and the values of its params and vars. */
#include "load/resolver.h"

#include "load/params/text_params.h"

/* `written` is NULL for one that only the sweep has. */
static bool declare_param(resolver *r, const node *key, const node *written) {
    job_value *param = &r->params[r->job->param_count];
    param->name = key->text;
    param->text = written == NULL || written->kind == NODE_MAP
                      ? text_param_value(r->jobs, r->entry, key->text)
                      : NULL;
    return declare_name(r, key, NAME_PARAM, r->job->param_count++);
}

/* Swept params that `params` leaves out come first, so that the others can use them. */
static bool declare_params(resolver *r) {
    const node *written = r->written.at[KEY_PARAMS];
    const job_sweep *s = r->jobs->entries[r->entry].sweep;
    uint32_t swept_count = s != NULL ? s->param_count : 0;
    uint64_t most = (uint64_t)node_count(written) + swept_count;
    r->job->params = r->params = ARENA_ARRAY(r->arena, job_value, most);
    r->names->params = ARENA_ARRAY(r->arena, param_use, most);
    bool ok = true;
    for (uint32_t i = 0; ok && i < swept_count; i++) {
        if (node_find(written, s->keys[i]->text) != NULL) {
            continue;
        }
        ok = r->jobs->entries[r->entry].values[i] != NULL
                 ? declare_param(r, s->keys[i], NULL)
                 : fail_at(r->err, s->keys[i]->place,
                           "this point gives \"%s\" no value; give it one, or a default under "
                           "\"params\"",
                           s->keys[i]->text);
    }
    for (uint32_t i = 0; ok && i < node_count(written); i++) {
        ok = declare_param(r, node_key(written, i), node_value(written, i));
    }
    return ok;
}

static bool declare_vars(resolver *r, job_value *vars) {
    for (uint32_t i = 0; i < r->job->var_count; i++) {
        const node *key = node_key(r->written.at[KEY_VARS], i);
        vars[i].name = key->text;
        if (!declare_name(r, key, NAME_VAR, i)) {
            return false;
        }
    }
    return true;
}

static bool declare_buffers(resolver *r) {
    uint32_t count = r->job->buffer_count = node_count(r->written.at[KEY_BUFFERS]);
    r->job->buffers = r->buffers = ARENA_ARRAY(r->arena, job_buffer, count);
    r->buffer_states = ARENA_ARRAY(r->arena, buffer_state, count);
    for (uint32_t i = 0; i < count; i++) {
        const node *key = node_key(r->written.at[KEY_BUFFERS], i);
        r->buffers[i] = (job_buffer){.name = key->text, .place = key->place};
        if (!declare_name(r, key, NAME_BUFFER, i)) {
            return false;
        }
    }
    return true;
}

/* A sweep's value comes before --set, which only chooses among the points, and that before what is
 * written. */
static bool compute_param(resolver *r, uint32_t index, const node *written) {
    job_value *param = &r->params[index];
    const job_entry *entry = &r->jobs->entries[r->entry];
    uint32_t swept = sweep_find_param(entry->sweep, param->name);
    const setting *set = swept == NO_INDEX ? setting_find(r->jobs, r->entry, param->name) : NULL;
    r->saw_swept = swept != NO_INDEX;
    if (param->text != NULL) {
        return true;
    }
    if (swept != NO_INDEX && entry->values[swept] != NULL) {
        param->value = number_from_format(entry->values[swept]);
        return true;
    }
    return read_number(r, set != NULL ? &set->value : written, &param->value);
}

static void advise_text(resolver *r, const char *name) {
    if (node_holds_word(written_map_of(r->jobs, r->entry), arena_printf(r->arena, "{%s}", name))) {
        error_append(r->err, "\n  For a path, it must be text: %s: {text: …}", name);
    }
}

static bool compute_params(resolver *r) {
    const node *written = r->written.at[KEY_PARAMS];
    uint32_t unwritten = r->job->param_count - node_count(written);
    for (uint32_t i = 0; i < r->job->param_count; i++) {
        r->reader = i;
        if (!compute_param(r, i, i >= unwritten ? node_value(written, i - unwritten) : NULL)) {
            advise_text(r, r->params[i].name);
            return fail_within(r->err, "param \"%s\"", r->params[i].name);
        }
        r->names->params[i].is_swept = r->saw_swept;
        r->known_params++;
    }
    r->reader = READER_JOB;
    return true;
}

static bool compute_var(resolver *r, const node *written, job_value *var) {
    return read_number(r, written, &var->value)
           && (!var->value.is_large
               || fail_at(r->err, written->place,
                          "%s does not fit an integer var, which is a long; make it a param, or "
                          "keep it in a ulong buffer",
                          number_format(var->value).text));
}

bool resolve_values(resolver *r) {
    r->job->var_count = node_count(r->written.at[KEY_VARS]);
    job_value *vars = ARENA_ARRAY(r->arena, job_value, r->job->var_count);
    r->job->vars = vars;
    if (!declare_params(r) || !declare_vars(r, vars) || !declare_buffers(r) || !compute_params(r)) {
        return false;
    }
    for (uint32_t i = 0; i < r->job->var_count; i++) {
        if (!compute_var(r, node_value(r->written.at[KEY_VARS], i), &vars[i])) {
            return fail_within(r->err, "var \"%s\"", vars[i].name);
        }
    }
    return true;
}
