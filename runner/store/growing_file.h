/* A file that grows at its end, behind a header of a fixed size. It keeps the checksum of what
 * follows the header, sends its pages to the disk as it goes and drops them from the cache.
 * A new one is a draft under another name until it is shown. Nothing here allocates. */
#pragma once

#include "store/checksum.h"
#include "store/file_names.h"

/* With the first five fields alone, it is an empty draft. */
typedef struct {
    const file *folder;
    file_name name, draft_name;
    uint64_t header_bytes;
    format_stop stop;
    file file; /* a draft is created by its first write */
    checksum sum;
    uint64_t sent_bytes;      /* of the file: the disk has been asked to take these */
    uint64_t dropped_bytes;   /* and has taken these */
    uint64_t unsettled_bytes; /* at its end, behind the stop */
    char held[sizeof(format_stop){0}.bytes]; /* the first of those, in whose place it stands */
    bool is_shown;
    bool is_unsynced;
} stream;

/* Goes on from `mark` in the file `name`. Changes nothing yet; ERROR_INPUT means damage. */
MUST_USE bool stream_reopen(stream *s, const checksum_mark *mark, error *err);

/* Removes whatever a reopened file holds past its mark. */
MUST_USE bool stream_cut(stream *s, error *err);

MUST_USE bool stream_append(stream *s, const void *bytes, uint64_t size_bytes, error *err);
MUST_USE bool stream_put_header(stream *s, const void *header, error *err);

/* Moves the stop behind all that was appended, or takes it away. Comes before the sync. */
MUST_USE bool stream_settle(stream *s, error *err);

/* Does nothing if nothing has changed. */
MUST_USE bool stream_sync(stream *s, error *err);

/* Gives a draft its name, which is durable once the folder is synced. */
MUST_USE bool stream_show(stream *s, error *err);

/* Removes a draft. */
void stream_close(stream *s);
