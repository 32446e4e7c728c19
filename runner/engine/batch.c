#include "engine/batch.h"

#include "base/clock.h"

void batch_pause_watch(batcher *b) {
    b->link->busy_since_ns = 0;
}

/* The watch also runs while commands are enqueued, since some drivers run them there and then. */
void batch_resume_watch(batcher *b) {
    b->link->busy_since_ns = clock_now_ns();
}

static bool wait_for_marked(batcher *b, error *err) {
    if (b->done + 1 == b->open) {
        return true;
    }
    if (!device_marker_wait(b->device, err)) {
        return false;
    }
    b->done = b->open - 1;
    b->link->step = b->marked_step;
    batch_resume_watch(b);
    return true;
}

bool batch_end(batcher *b, error *err) {
    b->link->launches = device_launch_count(b->device);
    if (!wait_for_marked(b, err) || !device_marker_place(b->device, err)) {
        return false;
    }
    b->open++;
    b->marked_step = b->enqueued_step;
    b->marked_commands = device_command_count(b->device);
    return true;
}

bool batch_await(batcher *b, uint64_t batch, error *err) {
    return batch <= b->done || ((batch < b->open || batch_end(b, err)) && wait_for_marked(b, err));
}

bool batch_drain(batcher *b, error *err) {
    bool has_commands = device_command_count(b->device) != b->marked_commands;
    if (!batch_await(b, has_commands ? b->open : b->open - 1, err)) {
        return false;
    }
    b->link->step = b->enqueued_step;
    return true;
}

bool batch_is_drained(const batcher *b) {
    return b->done + 1 == b->open && device_command_count(b->device) == b->marked_commands;
}
