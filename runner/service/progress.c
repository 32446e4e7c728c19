#include "service/progress.h"

#include "base/units.h"
#include "report/metrics.h"

#include <stdlib.h>
#include <string.h>

#define SHOW_INTERVAL_NS (100 * MILLISECOND_NS)

/* One allocation of the exact size, with the texts behind the rows: a watched folder may have
 * thousands of small files. */
struct progress_page {
    progress_page *next;
    const char *path;
    uint32_t count;
    job_status rows[]; /* by entry; one that is not selected has no name */
};

static progress_page **find_page(progress *p, const char *path) {
    progress_page **link = &p->pages;
    while (*link != NULL && strcmp((*link)->path, path) != 0) {
        link = &(*link)->next;
    }
    return link;
}

void progress_forget_file(progress *p, const char *path) {
    progress_page **link = find_page(p, path);
    progress_page *page = *link;
    if (page != NULL) {
        *link = page->next;
        free(page);
        p->metrics_stale = true;
    }
}

static progress_page *new_page(const workload *w) {
    const job_file *f = w->file;
    arena scratch = {0};
    text texts = {.arena = &scratch};
    text_add_bytes(&texts, f->path, strlen(f->path) + 1);
    for (uint32_t i = 0; i < f->entry_count; i++) {
        const char *name = f->entries[i].selected ? workload_shown_name(w, i, &scratch) : "";
        text_add_bytes(&texts, name, strlen(name) + 1);
    }
    progress_page *page =
        calloc(1, sizeof *page + f->entry_count * sizeof(job_status) + texts.length);
    if (page != NULL) {
        const char *at = memcpy(&page->rows[f->entry_count], texts.bytes, texts.length);
        page->path = at;
        page->count = f->entry_count;
        for (uint32_t i = 0; i < page->count; i++) {
            at += strlen(at) + 1;
            page->rows[i].name = at[0] != '\0' ? at : NULL;
        }
    }
    arena_free(&scratch);
    return page;
}

void progress_begin_file(progress *p, const workload *w) {
    const service_progress *listener = &p->supervisor->options->progress;
    if (listener->begun != NULL) {
        uint32_t selected = 0;
        for (uint32_t i = 0; i < w->file->entry_count; i++) {
            selected += w->file->entries[i].selected;
        }
        listener->begun(listener->context, w->results, selected);
    }
    if (p->supervisor->options->metrics_path != NULL) {
        progress_forget_file(p, w->file->path);
        *find_page(p, w->file->path) = new_page(w);
        p->metrics_stale = true;
    }
}

static void note_row(progress *p, const workload *w, uint32_t entry, const job_status *status) {
    progress_page *page = *find_page(p, w->file->path);
    job_status *row = page != NULL && entry < page->count ? &page->rows[entry] : NULL;
    if (row != NULL && row->name != NULL && strcmp(row->name, status->name) == 0) {
        const char *name = row->name;
        *row = *status;
        row->name = name;
        row->activity = row->device = row->reason = row->host = NULL;
        p->metrics_stale = true;
    }
}

void progress_note(progress *p, const workload *w, uint32_t entry, const job_status *status) {
    note_row(p, w, entry, status);
    const service_progress *listener = &p->supervisor->options->progress;
    if (w->records[entry].state != ENTRY_WAITING) {
        p->ended[status->state]++;
        if (listener->ended != NULL) {
            listener->ended(listener->context, status);
        }
    }
}

static bool is_among(const char *name, const job_status *running, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(running[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

static void write_metrics(progress *p, const job_status *running, uint32_t count) {
    uint64_t most = count;
    for (const progress_page *page = p->pages; page != NULL; page = page->next) {
        most += page->count;
    }
    arena scratch = {0};
    job_status *all = ARENA_ARRAY(&scratch, job_status, most);
    uint64_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!is_among(running[i].name, running, i)) { /* a new reading may be building it again */
            all[total++] = running[i];
        }
    }
    for (const progress_page *page = p->pages; page != NULL; page = page->next) {
        for (uint32_t i = 0; i < page->count; i++) {
            if (page->rows[i].name != NULL && !is_among(page->rows[i].name, running, count)) {
                all[total++] = page->rows[i];
            }
        }
    }
    error err;
    bool written = metrics_write(p->supervisor->options->metrics_path, all, total, &err);
    if (!written && !p->metrics_failed) {
        log_warning(p->supervisor->log, "the metrics are not kept: %s", err.message);
    }
    p->metrics_failed = !written;
    p->metrics_stale = false;
    arena_free(&scratch);
}

static void tell_systemd(progress *p, const job_status *running, uint32_t count) {
    notifier *n = &p->supervisor->loop.notifier;
    if (count == 0) {
        const service_options *options = p->supervisor->options;
        notify_status(n, "%s %s: %" PRIu64 " done, %" PRIu64 " refused, %" PRIu64 " failed",
                      options->watch ? "watching" : "jobs of", options->path, p->ended[STATE_DONE],
                      p->ended[STATE_REFUSED], p->ended[STATE_FAILED]);
        return;
    }
    arena scratch = {0};
    text line = {.arena = &scratch};
    text_printf(&line, "%s: step %s of %s", running->name, format_count(running->step).text,
                format_count(running->steps).text);
    if (running->activity != NULL) {
        text_printf(&line, ", %s", running->activity);
    } else if (running->left_ns > 0) {
        text_printf(&line, ", %s%s left", running->may_stop_early ? "at most " : "",
                    format_duration(running->left_ns).text);
    }
    if (count > 1) {
        text_printf(&line, "; and %" PRIu32 " more", count - 1);
    }
    notify_status(n, "%s", text_string(&line));
    arena_free(&scratch);
}

static uint64_t tend_metrics(progress *p, const job_status *running, uint32_t count,
                             uint64_t now_ns) {
    p->metrics_stale |= count > 0;
    if (p->supervisor->options->metrics_path == NULL || !p->metrics_stale) {
        return NEVER_NS;
    }
    if (now_ns >= p->metrics_due_ns) {
        write_metrics(p, running, count);
        p->metrics_due_ns = now_ns + METRICS_INTERVAL_NS;
    }
    return p->metrics_due_ns;
}

uint64_t progress_tend(progress *p, const job_status *running, uint32_t count, uint64_t now_ns) {
    const service_progress *listener = &p->supervisor->options->progress;
    bool changed = count != p->shown_count;
    if (changed || (count > 0 && now_ns >= p->show_due_ns)) {
        if (listener->show != NULL) {
            listener->show(listener->context, running, count);
        }
        p->shown_count = count;
        p->show_due_ns = now_ns + SHOW_INTERVAL_NS;
    }
    if (changed || count == 0 || now_ns >= p->notify_due_ns) {
        tell_systemd(p, running, count);
        p->notify_due_ns = now_ns + STATUS_INTERVAL_NS;
    }
    return min_u64(count > 0 ? p->show_due_ns : NEVER_NS, tend_metrics(p, running, count, now_ns));
}

void progress_close(progress *p) {
    p->metrics_due_ns = 0;
    progress_tend(p, NULL, 0, 0);
    while (p->pages != NULL) {
        progress_forget_file(p, p->pages->path);
    }
}
