/* A job that is open on a device: what the files of this layer share, and the steps of a run. */
#pragma once

#include "engine/holdings.h"
#include "engine/launcher.h"
#include "engine/pace.h"
#include "engine/staging/ring.h"
#include "library/arrays/arrays.h"
#include "library/builtin.h"
#include "library/fft.h"

#define REMEMBERED_SCALARS 8

/* A scalar that an expression has read. It holds until the next command. */
typedef struct {
    const device_memory *memory;
    uint64_t index;
    uint64_t bits;
} remembered_scalar;

typedef struct {
    uint64_t next;  /* the next step that may have a frame */
    uint64_t after; /* 1 + the step of the newest frame, or 0; checkpoints keep it */
} frame_clock;

typedef struct {
    uint64_t next;  /* the next step that has a sample */
    uint64_t count; /* since the newest frame; checkpoints keep it */
} sample_clock;

/* The order in which a checkpoint holds things: by name, so that the job file's order is free. */
typedef struct {
    uint32_t *buffers, *vars, *outputs;
} stored_order;

typedef struct flat_image flat_image;
typedef struct fusion fusion;
typedef struct profile profile;

typedef struct {
    const engine_job *what;
    const engine_order *order;
    const job *job;
    const plan_layout *layout;
    engine_link *link;
    arena arena;

    engine_device *on, own_device;
    device *device;
    builtins *builtins;
    arrays *arrays;
    ffts *ffts;
    launcher *launchers;    /* by stage id */
    variant_guard *guard;   /* NULL but in a worker whose driver compiles at a launch */
    wrapped *wrapped;       /* every generated kernel that has been built, the newest first */
    fusion *fusion;         /* NULL unless steps are fused */
    profile *profile;       /* NULL without --profile */
    void **stage_states;    /* by stage id: what its runner keeps */
    device_memory **memory; /* by buffer: what each name holds now */
    device_memory **pools;
    flat_image *flats;   /* NULL where none is needed */
    uint32_t flat_count; /* in use */
    device_memory *workspace;
    device_memory **windows, **point_tables; /* by output; NULL without `over`, or `points` */
    device_memory *words;                    /* of a steered loop */
    batcher batch;
    block_ring *ring;
    results *store; /* NULL where nothing is stored */

    /* With the buffers, the windows and the stages' kept words, the whole state between two steps.
     */
    uint64_t step;
    bool ended;
    number *vars;
    frame_clock *frames;   /* by output */
    sample_clock *samples; /* likewise */

    expr_scope scope;
    int64_t counters[LIMIT_REPEAT_DEPTH];
    remembered_scalar remembered[REMEMBERED_SCALARS];
    uint32_t remembered_count;
    uint64_t remembered_at_command;
    uint64_t next_frame; /* the least of the outputs' next frames and samples */
    bool *has_run;       /* by stage id */
    bool careful;        /* wait after every stage */
    bool breaking;       /* a `break` is on its way out */

    holdings holdings;
    bool is_settling; /* the driver may yet allocate for first launches, which is no leak */
    uint64_t first_gpu_bytes;
    pace pace;
    uint64_t idle_work;  /* turns of a loop that enqueued nothing, which count as work too */
    uint64_t paced_work; /* all work, when the pace was last taken */

    stored_order stored;
    uint64_t checkpoint_step; /* the newest; UINT64_MAX without one */
    uint64_t checkpoint_due_ns;
    bool checkpoint_due;
    uint64_t checkpoint_ns;
} engine;

/* open.c: from nothing to everything allocated, and back. */
MUST_USE bool engine_build(engine *e, const engine_job *what, const engine_order *order,
                           error *err);
/* Builds the forms and uses them from now on; NULL goes back to plain launches. */
MUST_USE bool forms_apply(engine *e, const form_choice *choice, error *err);
MUST_USE bool engine_allocate(engine *e, error *err);
void engine_seal(engine *e);
void engine_close(engine *e, bool device_is_sound);

/* buffers.c */
MUST_USE bool buffers_allocate(engine *e, error *err);
/* First contents; with `start`, the rest of the first state too. Ends early on a stop. */
MUST_USE bool buffers_load(engine *e, error *err);

/* flat_images.c. Until `restore`, the name of each image that clrunner's own kernels will work on
 * holds a plain buffer. `restore` is told how that work went, and gives the outcome of it all. */
MUST_USE bool flat_images_allocate(engine *e, error *err);
MUST_USE bool images_flatten_for_stage(engine *e, const job_stage *stage, error *err);
MUST_USE bool images_flatten_for_output(engine *e, const job_output *output, error *err);
MUST_USE bool images_restore(engine *e, bool succeeded, error *err);

/* stream.c. The ring must be flushed. A stream in ends early on a stop. */
typedef bool stream_end(void *context, uint64_t offset_bytes, void *bytes, uint64_t size_bytes,
                        error *err);
typedef bool buffer_stream(engine *e, uint32_t buffer, stream_end *end, void *context, error *err);
MUST_USE bool buffer_stream_in(engine *e, uint32_t buffer, stream_end *source, void *context,
                               error *err);
MUST_USE bool buffer_stream_out(engine *e, uint32_t buffer, stream_end *sink, void *context,
                                error *err);

typedef struct {
    device_memory *memory;
    uint64_t bytes;
    element_type type;
} streamed_memory;
typedef bool memory_stream(engine *e, streamed_memory what, stream_end *end, void *context,
                           error *err);
MUST_USE memory_stream memory_stream_in, memory_stream_out;

/* scalars.c: an expr_scope's `read_scalar`, with the engine as its context. */
MUST_USE bool buffer_read_scalar(void *context, uint32_t buffer, uint64_t scalar_index, number *out,
                                 error *err);

/* stages.c */
MUST_USE bool stages_open(engine *e, error *err);
void stages_close(engine *e);
uint64_t *stage_kept_word(engine *e, uint32_t id); /* NULL if its kind keeps none */
MUST_USE bool stages_run(engine *e, job_section section, error *err);

/* frames.c. Outputs see `step` as the steps completed. */
void frames_schedule(engine *e, uint64_t first_step);
void frames_schedule_first(engine *e); /* from the job's first state */
MUST_USE bool frames_take_due(engine *e, error *err);
MUST_USE bool frames_take_last(engine *e, error *err);
MUST_USE bool frames_take_arrays(engine *e, error *err);

/* steps.c */
void steps_stand_at(engine *e, uint64_t step);
void steps_begin_at(engine *e, uint64_t step); /* with a state that has just been loaded */
MUST_USE bool steps_run_setup(engine *e, error *err);
MUST_USE bool steps_set_up(engine *e, error *err);    /* `setup`, and the frames of step 0 */
MUST_USE bool steps_keep_pace(engine *e, error *err); /* ends the batch, if it is long enough */
bool steps_are_interrupted(const engine *e);          /* for one of the reasons below */
/* Runs up to step `until`; less if the job ends, a stop is asked for, a checkpoint falls due or
 * memory has grown. It always runs one step. */
MUST_USE bool steps_advance(engine *e, uint64_t until, error *err);
MUST_USE bool steps_finish(engine *e, error *err); /* last frames, `finish`, single arrays */

/* fused.c */
fusion *fused_open(engine *e, wrapped *kernel, const form_choice *choice);
/* The step up to which one launch of this much work could go; `e->step` if none can. */
uint64_t fused_reach(const engine *e, uint64_t until, uint64_t work);
/* Enqueues steps up to `end` at most, and at least one, with the frames that it gathers. */
MUST_USE bool fused_launch(engine *e, uint64_t end, error *err);

/* profile.c. `enter` and `leave` bracket `runs` runs of a part, and do not nest. */
typedef enum { PROFILE_STAGE, PROFILE_OUTPUT, PROFILE_FUSED } profile_part;
void profile_open(engine *e);
MUST_USE bool profile_enter(engine *e, profile_part part, uint32_t index, uint64_t runs,
                            error *err);
void profile_add_fused_steps(engine *e, uint64_t runs); /* that were not known at `enter` */
MUST_USE bool profile_leave(engine *e, error *err);
void profile_report(const engine *e, const engine_report *report);

/* checkpoint.c */
uint64_t checkpoint_state_bytes(const job *j);
void checkpoint_prepare(engine *e);
checkpoint_keeping checkpoint_keeping_of(const job *j);
checkpoint_mark checkpoint_mark_of(const engine *e);
uint64_t checkpoint_next_step(const engine *e); /* UINT64_MAX unless they go by steps */
/* Passes the whole state by `end`. One walk saves and digests, so they cannot disagree. */
MUST_USE bool checkpoint_walk_state(engine *e, buffer_stream *stream, stream_end *end,
                                    void *context, error *err);
MUST_USE bool checkpoint_save(engine *e, error *err); /* nothing, if off or this step has one */
MUST_USE bool checkpoint_save_failed(engine *e, error *err); /* once device and ring are at rest */
MUST_USE bool checkpoint_restore(engine *e, const checkpoint_mark *mark, error *err);
