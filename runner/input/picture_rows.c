#include "input/picture_rows.h"

#include "base/checked.h"
#include "base/units.h"
#include "input/convert.h"

#define ARENA_SLACK_BYTES KIB
enum { CHECKED_AT_ONCE = 512 };

picture_rows picture_rows_start(const data_file *input, const data_request *request, arena *a) {
    return (picture_rows){input, a, request->type.scalar, .most_bytes = request->most_bytes};
}

uint64_t picture_row_bytes(const picture_size *size) {
    return capped_mul(size->width, size->channels * scalar_bytes(size->scalar));
}

bool picture_check_size(const picture_rows *p, const picture_size *size, error *err) {
    return (size->width > 0 && size->width <= LIMIT_PICTURE_SIDE && size->height > 0
            && size->height <= LIMIT_PICTURE_SIDE)
           || fail_in_file(err, p->input->path,
                           "the picture says that it is %s pixels wide and %s high, and the limits "
                           "for each are 1 and %s",
                           format_count(size->width).text, format_count(size->height).text,
                           format_count(LIMIT_PICTURE_SIDE).text);
}

shape picture_shape(const picture_size *size) {
    shape s = {.rank = size->pages > 1, .extent = {size->pages}};
    s.extent[s.rank++] = size->height;
    s.extent[s.rank++] = size->width;
    if (size->channels > 1) {
        s.extent[s.rank++] = size->channels;
    }
    return s;
}

void picture_describe(const picture_rows *p, uint64_t state_bytes, data_description *found) {
    *found = (data_description){
        .known = true,
        .is_picture = p->size.pages == 1,
        .scalar = p->size.scalar,
        .shape = picture_shape(&p->size),
        .room.own_bytes =
            capped_add(capped_add(p->band_bytes, p->work_bytes), state_bytes + ARENA_SLACK_BYTES),
    };
}

void picture_ready(void *state) {
    picture_rows *p = state;
    if (p->band == NULL) {
        p->band = arena_alloc(p->arena, p->band_bytes, 1);
        p->work = arena_alloc(p->arena, p->work_bytes, 1);
    }
}

static bool fail_to_fit(const picture_rows *p, uint64_t index, const void *value, error *err) {
    const picture_size *size = &p->size;
    uint64_t pixel = index / size->channels, row = pixel / size->width;
    error_set_at(err, (source_place){.file = p->input->path},
                 "the value in row %" PRIu64 ", column %" PRIu64, row % size->height,
                 pixel % size->width);
    if (size->pages > 1) {
        error_append(err, " of page %" PRIu64, row / size->height);
    }
    convert_append_misfit(scalar_load(size->scalar, value), p->to, err);
    return false;
}

bool picture_read(void *state, uint64_t first, uint64_t count, void *out, error *err) {
    picture_rows *p = state;
    uint64_t row_scalars = p->size.width * p->size.channels;
    uint64_t from_bytes = scalar_bytes(p->size.scalar), to_bytes = scalar_bytes(p->to);
    for (uint64_t done = 0; done < count;) {
        uint64_t at = first + done, row = at / row_scalars;
        if (row - p->first_row >= p->row_count) {
            p->row_count = 0;
            if (!p->decode(p, row, err)) {
                return false;
            }
        }
        uint64_t skipped = at - p->first_row * row_scalars;
        uint64_t length = min_u64(count - done, p->row_count * row_scalars - skipped);
        const uint8_t *in = p->band + skipped * from_bytes;
        uint64_t fitted =
            convert_scalars(p->size.scalar, in, p->to, (uint8_t *)out + done * to_bytes, length);
        if (fitted < length) {
            return fail_to_fit(p, at + fitted, in + fitted * from_bytes, err);
        }
        done += length;
    }
    return true;
}

bool picture_check_values(void *state, uint64_t first, uint64_t count, error *err) {
    picture_rows *p = state;
    if (convert_always_fits(p->size.scalar, p->to)) {
        return true;
    }
    uint64_t needed_bytes = capped_add(p->band_bytes, p->work_bytes);
    if (p->most_bytes > 0 && needed_bytes > p->most_bytes) {
        return fail(err, ERROR_REFUSED,
                    "%s takes %s to decode, and the budget leaves %s for checking its values; "
                    "raise the budget, or give the buffer the picture's own type, %s",
                    p->input->path, format_bytes(needed_bytes).text,
                    format_bytes(p->most_bytes).text, scalar_name(p->size.scalar));
    }
    picture_ready(p);
    uint64_t unused[CHECKED_AT_ONCE];
    bool ok = true;
    for (uint64_t done = 0; ok && done < count; done += CHECKED_AT_ONCE) {
        ok = picture_read(p, first + done, min_u64(count - done, CHECKED_AT_ONCE), unused, err);
    }
    return ok;
}
