/* libtiff, loaded when the first TIFF file is opened. With its codecs and the C++ runtime, it would
 * otherwise slow every command's start, and be in every worker before the driver's libraries. */
#pragma once

#include "base/error.h"

#include <tiffio.h>

/* Each without the "TIFF" that begins its name. */
#define TIFF_CALLS(X)                                                                              \
    X(OpenOptionsAlloc)                                                                            \
    X(OpenOptionsFree)                                                                             \
    X(OpenOptionsSetErrorHandlerExtR)                                                              \
    X(OpenOptionsSetWarningHandlerExtR)                                                            \
    X(OpenOptionsSetMaxSingleMemAlloc)                                                             \
    X(ClientOpenExt)                                                                               \
    X(Close)                                                                                       \
    X(SetDirectory)                                                                                \
    X(ReadDirectory)                                                                               \
    X(LastDirectory)                                                                               \
    X(GetFieldDefaulted)                                                                           \
    X(SetField)                                                                                    \
    X(IsCODECConfigured)                                                                           \
    X(IsTiled)                                                                                     \
    X(GetStrileOffset)                                                                             \
    X(GetStrileByteCount)                                                                          \
    X(ReadEncodedStrip)                                                                            \
    X(ReadEncodedTile)

#define TIFF_CALL_FIELD(name) __typeof__(TIFF##name) *(name);
typedef struct {
    TIFF_CALLS(TIFF_CALL_FIELD)
} tiff_library;

/* It stays loaded. */
MUST_USE bool tiff_library_load(tiff_library *out, error *err);
