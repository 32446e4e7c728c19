#include "input/tiff_library.h"

#include <dlfcn.h>

bool tiff_library_load(tiff_library *out, error *err) {
    void *library = dlopen("$ORIGIN/" CLRUNNER_LIBTIFF, RTLD_LAZY); /* as a wheel carries it */
    library = library != NULL ? library : dlopen(CLRUNNER_LIBTIFF, RTLD_LAZY);
    bool ok = library != NULL;
#define TIFF_CALL_FIND(name)                                                                       \
    out->name = ok ? (__typeof__(out->name))dlsym(library, "TIFF" #name) : NULL;                   \
    ok = out->name != NULL;
    TIFF_CALLS(TIFF_CALL_FIND)
    return ok
           || fail(err, ERROR_SYSTEM, "TIFF files need libtiff 4.5 or later; install it (%s)",
                   dlerror());
}
