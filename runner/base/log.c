#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

void log_say(const logger *log, log_level level, const char *format, ...) {
    if (log == NULL) {
        return;
    }
    char message[ERROR_TEXT_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    log->sink(log->context, level, message);
}

void log_failure(const logger *log, const error *err) {
    char message[ERROR_TEXT_BYTES];
    log_say(log, LOG_LEVEL_ERROR, "%s", error_format(err, message));
}

void log_doubt(const logger *log, const error *doubt) {
    char message[ERROR_TEXT_BYTES];
    log_warning(log, "%s", error_format(doubt, message));
}
