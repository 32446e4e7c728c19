/* Questions about data files. An answer is cached for as long as the file keeps its inode, size
 * and times, and a large file is read by a child, so that the supervisor stays attentive. */
#pragma once

#include "service/supervisor.h"
#include "store/data.h"

/* Changes whenever the file may have. */
typedef struct {
    bool exists;
    bool is_fresh; /* so new that a further change might leave its times as they are */
    uint64_t size_bytes;
    uint64_t age_ns; /* since its last change */
    digest stamp;
} file_stamp;

file_stamp inputs_stamp(const char *path);

data_prober inputs_prober(supervisor *s);
MUST_USE bool inputs_check(supervisor *s, const data_request *request, error *err);
MUST_USE bool inputs_digest(supervisor *s, const char *path, digest *out, error *err);
