/* An output's `slice`, in NumPy's notation: indices, `start:stop:step` and `...`. */
#include "load/resolver.h"

#include "base/checked.h"

#include <string.h>

typedef struct {
    written_text items[SHAPE_MAX_AXES + 1];
    uint32_t count; /* may pass the array's size, and then no view has so many axes */
} part_list;

static void add_part(part_list *parts, written_text part) {
    if (parts->count < COUNT_OF(parts->items)) {
        parts->items[parts->count] = part;
    }
    parts->count++;
}

/* Cuts at each separator outside parentheses. */
static void split(const written_text *text, char separator, part_list *parts) {
    size_t start = 0;
    int64_t open = 0;
    for (size_t at = 0; at < text->length; at++) {
        open += (text->bytes[at] == '(') - (text->bytes[at] == ')');
        if (text->bytes[at] == separator && open == 0) {
            add_part(parts, written_part(text, start, at));
            start = at + 1;
        }
    }
    add_part(parts, written_part(text, start, text->length));
}

static bool gather_parts(resolver *r, const node *slice, part_list *parts) {
    for (uint32_t i = 0; i < node_item_count(slice); i++) {
        const node *item = node_item(slice, i);
        if (!node_expect(item, NODE_TEXT, "a slice in quotes, such as \"0, ::4\"", r->err)) {
            return false;
        }
        written_text text = node_written(item);
        if (text.length >= 2 && text.bytes[0] == '[' && text.bytes[text.length - 1] == ']') {
            text = written_part(&text, 1, text.length - 1);
        }
        split(&text, ',', parts);
    }
    return true;
}

static bool is_ellipsis(const written_text *part) {
    return part->length == strlen("...") && memcmp(part->bytes, "...", part->length) == 0;
}

static bool take_index(resolver *r, const written_text *part, const view *whole, uint32_t axis,
                       view *cut) {
    uint64_t extent = whole->shape.extent[axis];
    int64_t index = 0;
    uint64_t position = 0;
    if (!compute_integer(r, part, &index)) {
        return false;
    }
    if (!checked_index(index, extent, &position)) {
        return fail_at(r->err, part->place,
                       "the index %" PRId64 " is outside axis %" PRIu32 ", of length %" PRIu64,
                       index, axis, extent);
    }
    cut->offset += (int64_t)position * whole->stride[axis];
    return true;
}

/* A bound that is given counts from the end if it is negative, and is then kept within the axis. */
static bool read_bound(resolver *r, const written_text *part, int64_t extent, bool backwards,
                       int64_t *bound) {
    if (part->length == 0) {
        return true;
    }
    if (!compute_integer(r, part, bound)) {
        return false;
    }
    *bound += *bound < 0 ? extent : 0;
    *bound = *bound < 0 ? -backwards : *bound >= extent ? extent - backwards : *bound;
    return true;
}

static bool take_range(resolver *r, const part_list *three, const view *whole, uint32_t axis,
                       view *cut) {
    int64_t extent = (int64_t)whole->shape.extent[axis];
    int64_t step = 1;
    if (three->items[2].length > 0 && !compute_integer(r, &three->items[2], &step)) {
        return false;
    }
    if (step == 0 || three->count > 3) {
        return fail_at(r->err, three->items[2].place,
                       "a range is start:stop:step, with a step that is not 0");
    }
    bool backwards = step < 0;
    int64_t start = backwards ? extent - 1 : 0;
    int64_t stop = backwards ? -1 : extent;
    if (!read_bound(r, &three->items[0], extent, backwards, &start)
        || !read_bound(r, &three->items[1], extent, backwards, &stop)) {
        return false;
    }
    int64_t count = 0;
    if (backwards ? start > stop : start < stop) {
        count = (stop - start + (backwards ? 1 : -1)) / step + 1;
        cut->offset += start * whole->stride[axis];
    }
    cut->source[cut->shape.rank] = (axis_source){whole->source[axis].axis, start, step};
    cut->stride[cut->shape.rank] = whole->stride[axis] * (count > 1 ? step : 1);
    cut->shape.extent[cut->shape.rank++] = (uint64_t)count;
    return true;
}

static void keep_axes(const view *whole, uint32_t *axis, uint32_t count, view *cut) {
    for (; count > 0; count--, (*axis)++) {
        cut->source[cut->shape.rank] = whole->source[*axis];
        cut->stride[cut->shape.rank] = whole->stride[*axis];
        cut->shape.extent[cut->shape.rank++] = whole->shape.extent[*axis];
    }
}

static bool take_part(resolver *r, const written_text *part, const view *whole, uint32_t axis,
                      view *cut) {
    part_list three = {0};
    split(part, ':', &three);
    return three.count == 1 ? take_index(r, part, whole, axis, cut)
                            : take_range(r, &three, whole, axis, cut);
}

bool resolve_slice(resolver *r, const node *slice, view *cut) {
    const view whole = *cut;
    part_list parts = {0};
    if (!gather_parts(r, slice, &parts)) {
        return false;
    }
    uint32_t ellipses = 0;
    for (uint32_t i = 0; i < parts.count && i < COUNT_OF(parts.items); i++) {
        ellipses += is_ellipsis(&parts.items[i]);
    }
    uint32_t given = parts.count - ellipses;
    if (ellipses > 1) {
        return fail_at(r->err, slice->place, "a slice has at most one \"...\"");
    }
    if (given > whole.shape.rank) {
        return fail_at(r->err, slice->place,
                       "the slice has %" PRIu32 " part%s, and the buffer only %" PRIu32 " ax%ss",
                       given, plural(given), whole.shape.rank, whole.shape.rank == 1 ? "i" : "e");
    }
    *cut = (view){.offset = whole.offset};
    uint32_t axis = 0;
    for (uint32_t i = 0; i < parts.count; i++) {
        if (is_ellipsis(&parts.items[i])) {
            keep_axes(&whole, &axis, whole.shape.rank - given, cut);
        } else if (!take_part(r, &parts.items[i], &whole, axis++, cut)) {
            return false;
        }
    }
    keep_axes(&whole, &axis, whole.shape.rank - axis, cut);
    return true;
}
