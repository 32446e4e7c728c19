/* A plan in words: its items as a table, and a refusal with its figures. */
#include "plan/plan.h"

#include "base/units.h"
#include "plan/advice.h"
#include "plan/verdict.h"

#include <stdlib.h>
#include <string.h>

#define REFUSAL_ITEMS 12

const char *item_where_name(item_where where) {
    static const char *const names[] = {
        [WHERE_DEVICE] = "device", [WHERE_HOST] = "host", [WHERE_DISK] = "disk"};
    return names[where];
}

static int largest_first(const void *left, const void *right) {
    uint64_t a = (*(const plan_item *const *)left)->bytes;
    uint64_t b = (*(const plan_item *const *)right)->bytes;
    return (a < b) - (a > b);
}

static int in_listed_order(const void *left, const void *right) {
    const plan_item *a = *(const plan_item *const *)left;
    const plan_item *b = *(const plan_item *const *)right;
    return a->where != b->where ? (int)a->where - (int)b->where : (a > b) - (a < b);
}

/* `places` has a bit for each item_where that is wanted. */
static void list_items(const plan *p, uint32_t places, uint32_t most, text *out) {
    const plan_item **rows = ARENA_ARRAY(out->arena, const plan_item *, p->item_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < p->item_count; i++) {
        if (places & (1U << p->items[i].where)) {
            rows[count++] = &p->items[i];
        }
    }
    uint32_t shown = most < count ? most : count;
    qsort(rows, count, sizeof(const plan_item *), largest_first);
    qsort(rows, shown, sizeof(const plan_item *), in_listed_order);
    uint64_t width = 0;
    for (uint32_t i = 0; i < shown; i++) {
        width = max_u64(width, strlen(rows[i]->name));
    }
    for (uint32_t i = 0; i < shown; i++) {
        text_printf(out, "  %-6s  %-*s  %9s   %s\n", item_where_name(rows[i]->where), (int)width,
                    rows[i]->name, rows[i]->bytes > 0 ? format_bytes(rows[i]->bytes).text : "-",
                    rows[i]->note);
    }
    if (shown < count) {
        text_printf(out, "  and %" PRIu32 " smaller item%s\n", count - shown,
                    plural(count - shown));
    }
}

void plan_list_items(const plan *p, text *out) {
    list_items(p, UINT32_MAX, UINT32_MAX, out);
}

static void say_origin(const plan_limit *limit, text *out) {
    if (limit->origin != NULL) {
        text_printf(out, " (%s)", limit->origin);
    }
    text_add(out, "\n");
}

static void say_figures(const plan *p, text *out) {
    static const char *const purposes[] = {[SCOPE_TOTAL] = "",
                                           [SCOPE_DEVICE] = " on the device",
                                           [SCOPE_HOST] = " on the host",
                                           [SCOPE_RAM] = " of RAM",
                                           [SCOPE_DISK] = " of disk",
                                           [SCOPE_BUILD] = " to compile",
                                           [SCOPE_BUFFER] = " in one buffer"};
    const plan_limit *limit = &p->deciding;
    unit_text needed = format_bytes(p->needed_bytes);
    unit_text allowed = format_bytes(limit->bytes);
    if (strcmp(needed.text, allowed.text) == 0) {
        text_printf(out, "needs %s bytes%s, %s is %s bytes", format_count(p->needed_bytes).text,
                    purposes[limit->scope], limit->name, format_count(limit->bytes).text);
    } else {
        text_printf(out, "needs %s%s%s, %s is %s", p->needed_bytes == UINT64_MAX ? "over " : "",
                    needed.text, purposes[limit->scope], limit->name, allowed.text);
    }
    say_origin(limit, out);
}

static void say_driver_first(const plan *p, text *out) {
    uint64_t bytes = verdict_driver_past_limit(p);
    if (bytes == 0) {
        return;
    }
    text_printf(out, "the OpenCL driver alone takes %s", format_bytes(bytes).text);
    if (bytes != p->context_bytes && bytes != p->layout.driver_bytes) {
        text_printf(out, " (%s on the GPU, %s on the host)", format_bytes(p->context_bytes).text,
                    format_bytes(p->layout.driver_bytes).text);
    }
    text_add(out, "; with it the job ");
}

static uint32_t places_under(limit_scope scope) {
    switch (scope) {
    case SCOPE_DEVICE:
    case SCOPE_BUFFER: return 1U << WHERE_DEVICE;
    case SCOPE_HOST: return 1U << WHERE_HOST;
    case SCOPE_DISK: return 1U << WHERE_DISK;
    case SCOPE_TOTAL:
    case SCOPE_RAM: return 1U << WHERE_DEVICE | 1U << WHERE_HOST;
    case SCOPE_BUILD: break;
    }
    return 0;
}

/* `figures` are whole lines. */
static bool fail_unadmitted(const plan *p, const char *job_name, const text *figures, error *err) {
    bool refused = p->verdict == VERDICT_REFUSED;
    return fail(err, refused ? ERROR_REFUSED : ERROR_SYSTEM, "job \"%s\" %s: %s  %s", job_name,
                refused ? "refused" : "cannot start now", text_string(figures), p->advice);
}

bool plan_admit(const plan *p, const char *job_name, error *err) {
    if (p->verdict == VERDICT_ADMITTED) {
        return true;
    }
    arena scratch = {0};
    text figures = {.arena = &scratch};
    say_driver_first(p, &figures);
    say_figures(p, &figures);
    list_items(p, places_under(p->deciding.scope), REFUSAL_ITEMS, &figures);
    fail_unadmitted(p, job_name, &figures, err);
    arena_free(&scratch);
    return false;
}

bool plan_refuse_build(plan *p, const char *job_name, const plan_limit *limits,
                       uint32_t limit_count, arena *a, error *err) {
    verdict_on_outgrown_build(limits, limit_count, p);
    const plan_limit *cap = &p->deciding;
    p->advice = advice_on_outgrown_build(cap, limits, limit_count, a);
    text figures = {.arena = a};
    text_printf(&figures, "building its kernels needs more than %s, which is %s%s",
                format_bytes(cap->bytes).text, advice_article(cap), cap->name);
    say_origin(cap, &figures);
    return fail_unadmitted(p, job_name, &figures, err);
}
