/* Marks a function whose loops are worth compiling for wider vectors too. The processor's own
 * version is chosen as the program starts; all round alike, since nothing is contracted. */
#pragma once

/* ThreadSanitizer is not ready yet when that choice is made. */
#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define VECTORISED                                                                                 \
    __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif
