#include "store/view/view_file.h"

#include "base/checked.h"
#include "output/xdmf.h"
#include "store/checksum.h"
#include "store/view/shown_frames.h"

#include <math.h>
#include <stdlib.h>

/* The reader holds the whole document. Of more steps than this, an even choice is listed. */
#define MOST_INSTANTS 10000
#define MOST_GRIDS 64
#define PIECE_BYTES (32 * KIB)

#define DRAFT LAYOUT_HIDDEN "/view.draft"
#define HEADING                                                                                    \
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- clrunner writes this file, and replaces "    \
    "it. -->\n"
#define BEGINNING                                                                                  \
    HEADING "<Xdmf Version=\"2.0\"><Domain>\n<Grid Name=\"frames\" GridType=\"Collection\" "       \
            "CollectionType=\"Temporal\">\n"
#define ENDING "</Grid>\n</Domain></Xdmf>\n"
#define SEAL_WORDS "<!-- clrunner's checksum: "
#define SEAL SEAL_WORDS "%016" PRIx64 " -->\n"
#define SEAL_BYTES (sizeof SEAL_WORDS - 1 + 16 + 5)
#define TAGS_BYTES 160 /* around a mesh or an instant, with the time */

typedef struct {
    const char *mesh;
    bool opens_mesh; /* no earlier grid has it */
    shown_frames frames;
} grid;

typedef struct {
    const file *folder;
    const view_subject *subject;
    arena arena;
    grid *grids;
    uint32_t grid_count, mesh_count;
    shown_frames *times;
    uint64_t last;  /* the step of the newest frame */
    uint64_t gap;   /* the least between two instants, but for the last */
    bool has_times; /* otherwise the steps stand in for them */
    text piece;
    checksum sum;
} composer;

/* Instants ----------------------------------------------------------------------------------- */

/* The first step from this one on at which a grid has a frame. Single arrays show at every one. */
static uint64_t instant_from(composer *c, uint64_t step) {
    uint64_t first = c->last;
    for (grid *g = c->grids; g < c->grids + c->grid_count; g++) {
        uint64_t before = step > 0 ? shown_frames_up_to(&g->frames, step - 1) : 0;
        first =
            g->frames.spec->framed ? min_u64(first, shown_frames_step(&g->frames, before)) : first;
    }
    return first;
}

static uint64_t instant_after(composer *c, uint64_t step) {
    return step < c->last ? instant_from(c, step + c->gap) : NO_STEP;
}

static double recorded_time(const composer *c, shown_frames *holder, uint64_t step) {
    uint64_t count = shown_frames_up_to(holder, step);
    uint64_t bits = 0;
    file_name name = layout_track(holder->spec, TRACK_DATA).name;
    file f = {0};
    error ignored;
    bool is_there = count > 0 && shown_frames_step(holder, count - 1) == step
                    && file_open_input_in(&f, c->folder, name.text, NULL, &ignored)
                    && file_read_at(&f, &bits, sizeof bits,
                                    holder->header_bytes + (count - 1) * sizeof bits, &ignored);
    file_close(&f);
    return is_there ? number_as_real(scalar_load(holder->spec->scalar, &bits)) : NAN;
}

static double time_at(composer *c, uint64_t step) {
    const time_meaning *t = &c->subject->time;
    double time = t->is_steady ? t->start + (double)step * t->per_step : NAN;
    for (uint32_t i = 0; isnan(time) && i < t->output_count; i++) {
        time = recorded_time(c, &c->times[i], step);
    }
    return time;
}

static void choose_instants(composer *c) {
    uint64_t first = instant_from(c, 0);
    uint32_t count = 0;
    c->gap = 1;
    for (uint64_t step = first; step != NO_STEP && count <= MOST_INSTANTS;
         step = instant_after(c, step)) {
        count++;
    }
    c->gap = count > MOST_INSTANTS ? (c->last - first) / (MOST_INSTANTS - 2) + 1 : 1;
    /* The reader finds a frame by its time, so those must rise. */
    double before = -INFINITY;
    c->has_times = true;
    for (uint64_t step = first; c->has_times && step != NO_STEP; step = instant_after(c, step)) {
        double time = time_at(c, step);
        c->has_times = time > before && isfinite(time);
        before = time;
    }
}

/* The text ----------------------------------------------------------------------------------- */

static const char *mesh_of(const output_spec *spec, arena *a) {
    text mesh = {.arena = a};
    xdmf_add_mesh(&mesh, spec);
    return text_string(&mesh);
}

static void add_grid(composer *c, const output_spec *spec) {
    grid *g = &c->grids[c->grid_count];
    shown_frames_open(&g->frames, c->folder, spec);
    if (g->frames.count == 0) {
        shown_frames_close(&g->frames);
        return;
    }
    g->mesh = mesh_of(spec, &c->arena);
    g->opens_mesh = true;
    for (const grid *other = c->grids; other < g; other++) {
        g->opens_mesh &= strcmp(other->mesh, g->mesh) != 0;
    }
    c->mesh_count += g->opens_mesh;
    c->last = max_u64(c->last, shown_frames_step(&g->frames, g->frames.count - 1));
    c->grid_count++;
}

static void open_composer(composer *c, const file *folder, const view_subject *subject) {
    *c = (composer){folder, subject, .piece = {.arena = &c->arena}};
    uint32_t most = 0;
    for (uint32_t i = 0; i < subject->outputs.count; i++) {
        most += xdmf_shows(&subject->outputs.items[i]) && most < MOST_GRIDS;
    }
    c->grids = ARENA_ARRAY(&c->arena, grid, most);
    for (uint32_t i = 0; most > 0; i++) {
        if (xdmf_shows(&subject->outputs.items[i])) {
            add_grid(c, &subject->outputs.items[i]);
            most--;
        }
    }
    c->times = ARENA_ARRAY(&c->arena, shown_frames, subject->time.output_count);
    for (uint32_t i = 0; c->grid_count > 0 && i < subject->time.output_count; i++) {
        shown_frames_open(&c->times[i], folder, &subject->outputs.items[subject->time.outputs[i]]);
    }
    if (c->grid_count > 0) {
        choose_instants(c);
    }
}

static void close_composer(composer *c) {
    for (uint32_t i = 0; i < c->grid_count; i++) {
        shown_frames_close(&c->grids[i].frames);
    }
    for (uint32_t i = 0; i < c->subject->time.output_count; i++) {
        shown_frames_close(&c->times[i]);
    }
    arena_free(&c->arena);
}

/* Each grid on the mesh shows its newest frame so far. */
static void add_mesh(composer *c, grid *first, uint64_t step) {
    text_add(&c->piece, first->mesh);
    for (grid *g = first; g < c->grids + c->grid_count; g++) {
        uint64_t count =
            strcmp(g->mesh, first->mesh) == 0 ? shown_frames_up_to(&g->frames, step) : 0;
        if (count > 0) {
            xdmf_add_values(&c->piece, g->frames.spec,
                            g->frames.header_bytes + (count - 1) * g->frames.spec->frame_bytes);
        }
    }
}

static void add_instant(composer *c, uint64_t step) {
    bool has_several = c->mesh_count > 1;
    number time = c->has_times ? real_number(time_at(c, step)) : integer_number((int64_t)step);
    text_printf(&c->piece, "<Grid Name=\"grids\"%s><Time Value=\"%s\"/>\n",
                has_several ? " GridType=\"Collection\" CollectionType=\"Spatial\"" : "",
                number_format(time).text);
    for (uint32_t i = 0, mesh = 0; i < c->grid_count; i++) {
        if (c->grids[i].opens_mesh && has_several) {
            text_printf(&c->piece, "<Grid Name=\"mesh %" PRIu32 "\">", ++mesh);
        }
        if (c->grids[i].opens_mesh) {
            add_mesh(c, &c->grids[i], step);
            text_add(&c->piece, has_several ? "</Grid>\n" : "");
        }
    }
    text_add(&c->piece, "</Grid>\n");
}

/* With no file, only into the checksum. */
static bool put_piece(composer *c, const file *to, error *err) {
    bool ok =
        to == NULL || file_write_at(to, c->piece.bytes, c->piece.length, c->sum.size_bytes, err);
    checksum_add(&c->sum, c->piece.bytes, c->piece.length);
    c->piece.length = 0;
    return ok;
}

static bool compose(composer *c, const file *to, error *err) {
    bool ok = true;
    c->sum = (checksum){0};
    text_add(&c->piece, BEGINNING);
    for (uint64_t step = instant_from(c, 0); ok && step != NO_STEP; step = instant_after(c, step)) {
        add_instant(c, step);
        ok = c->piece.length < PIECE_BYTES || put_piece(c, to, err);
    }
    text_add(&c->piece, ENDING);
    return ok && put_piece(c, to, err);
}

uint64_t view_file_disk_bytes(output_list outputs, const uint64_t *frames) {
    arena a = {0};
    text each = {.arena = &a};
    uint64_t instants = 0;
    uint32_t grids = 0;
    for (uint32_t i = 0; i < outputs.count && grids < MOST_GRIDS; i++) {
        if (xdmf_shows(&outputs.items[i])) {
            xdmf_add_mesh(&each, &outputs.items[i]);
            xdmf_add_values(&each, &outputs.items[i], UINT64_MAX);
            instants = capped_add(instants, frames[i]);
            grids++;
        }
    }
    uint64_t each_bytes = each.length + (uint64_t)(grids + 1) * TAGS_BYTES;
    arena_free(&a);
    return grids > 0 ? 2
                           * (sizeof(BEGINNING ENDING) + SEAL_BYTES
                              + clamp_u64(instants, 1, MOST_INSTANTS) * each_bytes)
                     : 0;
}

/* The file ----------------------------------------------------------------------------------- */

/* A power cut may leave it empty, or with zeros for its beginning. */
static view_state inspect(const file *folder, uint64_t *sum) {
    file_facts facts = {0};
    file f = {0};
    error ignored;
    if (!file_look_in(folder, LAYOUT_VIEW, &facts, &ignored) || facts.kind != FILE_REGULAR
        || !file_open_input_in(&f, folder, LAYOUT_VIEW, &facts.size_bytes, &ignored)) {
        return facts.kind == FILE_ABSENT ? VIEW_ABSENT : VIEW_FOREIGN;
    }
    char heading[sizeof HEADING] = "", seal[SEAL_BYTES + 1] = "", expected[SEAL_BYTES + 1];
    uint64_t read_bytes = 0, sealed_bytes = capped_sub(facts.size_bytes, SEAL_BYTES);
    bool is_ours = file_read_up_to(&f, heading, sizeof HEADING - 1, 0, &read_bytes, &ignored)
                   && file_read_up_to(&f, seal, SEAL_BYTES, sealed_bytes, &read_bytes, &ignored)
                   && (heading[0] == '\0' || strcmp(heading, HEADING) == 0
                       || strstr(seal, SEAL_WORDS) != NULL);
    *sum = strtoull(seal + strlen(SEAL_WORDS), NULL, 16);
    snprintf(expected, sizeof expected, SEAL, *sum);
    bool is_sound = is_ours && strcmp(seal, expected) == 0
                    && checksum_check_file(&f, 0, sealed_bytes, *sum, &ignored);
    file_close(&f);
    return is_sound ? VIEW_SOUND : is_ours ? VIEW_DAMAGED : VIEW_FOREIGN;
}

view_state view_file_state(const file *folder) {
    return inspect(folder, &(uint64_t){0});
}

static bool is_current(composer *c) {
    uint64_t sum = 0;
    error ignored;
    view_state state = inspect(c->folder, &sum);
    return state == VIEW_FOREIGN
           || (c->grid_count == 0 ? state == VIEW_ABSENT
                                  : state == VIEW_SOUND && compose(c, NULL, &ignored)
                                        && checksum_now(&c->sum).value == sum);
}

bool view_file_is_current(const file *folder, const view_subject *subject) {
    composer c;
    open_composer(&c, folder, subject);
    bool holds = is_current(&c);
    close_composer(&c);
    return holds;
}

static bool replace(composer *c, file_durability durability, error *err) {
    file draft = {0};
    bool ok = file_create_in(&draft, c->folder, DRAFT, err) && compose(c, &draft, err);
    text_printf(&c->piece, SEAL, checksum_now(&c->sum).value);
    ok = ok && put_piece(c, &draft, err) && (durability == FILE_QUICK || file_sync(&draft, err))
         && file_rename_in(c->folder, DRAFT, LAYOUT_VIEW, err)
         && (durability == FILE_QUICK || file_sync_folder_in(c->folder, ".", err));
    file_close(&draft);
    error ignored;
    if (!ok && !file_remove_in(c->folder, DRAFT, &ignored)) {
        return false; /* the next draft replaces it */
    }
    return ok;
}

/* One that is current may never have been synced. */
bool view_file_update(const file *folder, const view_subject *subject, file_durability durability,
                      error *err) {
    composer c;
    open_composer(&c, folder, subject);
    bool is_kept =
        durability == FILE_QUICK ? is_current(&c) : view_file_state(folder) == VIEW_FOREIGN;
    bool ok = is_kept
              || (c.grid_count > 0 ? replace(&c, durability, err) : view_file_remove(folder, err));
    close_composer(&c);
    return ok;
}

bool view_file_remove(const file *folder, error *err) {
    view_state state = view_file_state(folder);
    return state == VIEW_ABSENT || state == VIEW_FOREIGN
           || file_remove_in(folder, LAYOUT_VIEW, err);
}
