/* Lines for the user. A layer is handed a logger and does not know where its lines go. */
#pragma once

#include "base/error.h"

typedef enum { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO, LOG_LEVEL_DETAIL } log_level;

typedef struct {
    /* `message` has no last newline, and may hold users' bytes: the sink makes them safe. */
    void (*sink)(void *context, log_level level, const char *message);
    void *context;
} logger;

/* Allocates nothing. A NULL logger drops the line. */
PRINTF_LIKE(3, 4) void log_say(const logger *log, log_level level, const char *format, ...);
void log_failure(const logger *log, const error *err);

/* A warning that has been made as an error is, so that it has a place. */
void log_doubt(const logger *log, const error *doubt);

#define log_warning(log, ...) log_say((log), LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(log, ...) log_say((log), LOG_LEVEL_INFO, __VA_ARGS__)
#define log_detail(log, ...) log_say((log), LOG_LEVEL_DETAIL, __VA_ARGS__)
