#include "job/meaning_json.h"

static json_t *axes_json(const output_spec *spec) {
    json_t *axes = json_array();
    for (uint32_t i = 0; spec->meaning.axes != NULL && i < spec->shape.rank; i++) {
        axis_meaning axis = spec->meaning.axes[i];
        bool has_place = axis.has_coordinates || axis.origin != 0 || axis.spacing != 1;
        json_array_append_new(
            axes, json_pack("{so so so so}", "name", json_safe_string(axis.name), "origin",
                            has_place ? json_real(axis.origin) : json_null(), "spacing",
                            has_place ? json_real(axis.spacing) : json_null(), "units",
                            json_safe_string(axis.units)));
    }
    return axes;
}

static json_t *time_json(const job *j) {
    const time_meaning *t = &j->time;
    if (t->name == NULL) {
        return json_null();
    }
    json_t *holders = json_array();
    for (uint32_t i = 0; i < t->output_count; i++) {
        json_array_append_new(holders, json_safe_string(j->outputs[t->outputs[i]].spec.name));
    }
    return json_pack("{ss so so so}", "name", t->name, "start",
                     t->is_steady ? json_real(t->start) : json_null(), "per_step",
                     t->is_steady ? json_real(t->per_step) : json_null(), "outputs", holders);
}

json_t *job_meaning_to_json(const job *j) {
    json_t *outputs = json_object();
    for (uint32_t i = 0; i < j->output_count; i++) {
        const output_spec *spec = &j->outputs[i].spec;
        json_object_set_new(outputs, spec->name,
                            json_pack("{so so sb}", "axes", axes_json(spec), "units",
                                      json_safe_string(spec->meaning.units), "companion",
                                      spec->is_companion));
    }
    json_t *texts = json_array();
    for (uint32_t i = 0; i < j->param_count; i++) {
        if (j->params[i].text != NULL) {
            json_array_append_new(texts, json_string(j->params[i].name));
        }
    }
    return json_pack("{so so so}", "time", time_json(j), "outputs", outputs, "text_params", texts);
}
