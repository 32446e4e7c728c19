#include "supervisor/input_checks.h"

#include "base/files/file_stamp.h"
#include "process/subtask.h"

#define READ_HERE_BYTES (4 * MIB)

typedef union {
    data_description description;
    data_findings findings;
    digest contents;
} answer;

typedef struct {
    bool (*ask)(const data_request *request, answer *out, error *err);
    const data_request *request;
    digest key; /* of all that the answer depends on, but for the file */
    const input_warrant *warrant;
} question;

static bool ask_here(const question *q, answer *out, error *err) {
    return q->ask(q->request, out, err)
           && (q->warrant == NULL || q->warrant->check(q->warrant->context, err));
}

static bool ask_in_child(const void *order, const child_scope *scope, error *err) {
    const question *q = order;
    answer found = {0};
    if (!ask_here(q, &found, err)) {
        return false;
    }
    child_reply(scope, &found, sizeof found);
    return true;
}

static bool ask_a_child(supervisor *s, const question *q, answer *out, error *err) {
    arena scratch = {0};
    subtask reading = {.doing = "reading a data file", .work = ask_in_child, .order = q};
    subtask_result result;
    bool answered = subtask_run(&s->loop, &reading, &scratch, &result, err);
    if (answered) {
        *out = *(const answer *)result.reply;
    }
    arena_free(&scratch);
    return answered;
}

static bool ask(supervisor *s, const question *q, answer *out, error *err) {
    const char *path = q->request->path;
    file_stamp before = stamp_of_files(path);
    /* The name is in the key because its ending says how the file is read. */
    digest key = digest_add(digest_add_string(q->key, path), &before.stamp, sizeof before.stamp);
    key = data_options_digest(key, &q->request->options);
    if (before.exists && cache_find_exact(&s->cache, key, out, sizeof *out)) {
        return true;
    }
    *out = (answer){0};
    bool is_large = before.size_bytes > READ_HERE_BYTES;
    if (!(is_large && s->has_children ? ask_a_child(s, q, out, err) : ask_here(q, out, err))) {
        return false;
    }
    if (!before.is_fresh && digest_equal(stamp_of_files(path).stamp, before.stamp)) {
        (is_large ? cache_keep : cache_keep_in_memory)(&s->cache, key, out, sizeof *out);
    }
    return true;
}

static bool ask_description(const data_request *request, answer *out, error *err) {
    return data_probe(request, &out->description, err);
}

static bool ask_soundness(const data_request *request, answer *out, error *err) {
    return data_check(request, &out->findings, err);
}

static bool ask_digest(const data_request *request, answer *out, error *err) {
    return data_digest_files(request->path, &out->contents, err);
}

bool inputs_first_warning(supervisor *s, const char *subject) {
    digest key = digest_add_string((digest){0}, subject);
    bool is_first = true;
    if (cache_find_exact(&s->warned, key, &is_first, sizeof is_first)) {
        return false;
    }
    cache_keep_in_memory(&s->warned, key, &is_first, sizeof is_first);
    return true;
}

/* Once for each file, however many jobs read it. */
static void warn(supervisor *s, const char *path, const data_warning *warning) {
    if (warning->text[0] != '\0' && inputs_first_warning(s, path)) {
        log_warning(s->log, "%s%s", path, warning->text);
    }
}

bool inputs_probe(supervisor *s, const job_input *input, probed_data *out, error *err) {
    question q = {ask_description, &(data_request){.path = input->path, .options = input->options},
                  digest_add_string((digest){0}, "description"), NULL};
    answer found;
    if (!ask(s, &q, &found, err)) {
        return false;
    }
    const data_description *d = &found.description;
    warn(s, input->path, &d->warning);
    *out = (probed_data){.scalar = d->scalar,
                         .shape = d->shape,
                         .is_complex = d->is_complex,
                         .is_raw = !d->known,
                         .is_picture = d->is_picture,
                         .has_fields = d->has_fields};
    return true;
}

bool inputs_check(supervisor *s, const data_request *request, data_findings *out, error *err) {
    digest key = digest_add_string((digest){0}, "soundness");
    key = digest_add_string(key, array_name(request->type, &request->shape).text);
    key = digest_add_string(key, ELEMENT_FULL_NAME(request->type));
    key = digest_add_u64(key, request->in_pieces);
    key = digest_add_u64(key, request->may_end_short);
    key = digest_add_u64(key, request->least_pieces);
    key = digest_add_u64(key, request->has_frame);
    key = digest_add_u64(key, (uint64_t)request->frame);
    answer found;
    if (!ask(s, &(question){ask_soundness, request, key, NULL}, &found, err)) {
        return false;
    }
    warn(s, request->path, &found.findings.warning);
    *out = found.findings;
    return true;
}

bool inputs_prove(supervisor *s, const char *path, const input_warrant *warrant, data_proof *out,
                  error *err) {
    question q = {ask_digest, &(data_request){.path = path},
                  digest_add_string(warrant != NULL ? warrant->key : (digest){0}, "contents"),
                  warrant};
    file_stamp before = stamp_of_files(path);
    answer found;
    if (!ask(s, &q, &found, err)) {
        return false;
    }
    *out = (data_proof){found.contents, before.is_fresh ? (digest){0} : before.stamp};
    return true;
}
