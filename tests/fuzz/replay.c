/* Stands in for libFuzzer: gives a fuzz target each file of a folder once. Seeds and past
 * findings are thereby tests under any compiler. */
#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

static bool replay(const char *path) {
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        return false;
    }
    struct stat facts;
    size_t length = fstat(fileno(file), &facts) == 0 ? (size_t)facts.st_size : 0;
    uint8_t *bytes = malloc(length > 0 ? length : 1);
    bool was_read = bytes != NULL && fread(bytes, 1, length, file) == length;
    fclose(file);
    if (was_read) {
        LLVMFuzzerTestOneInput(bytes, length);
    }
    free(bytes);
    return was_read;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s FOLDER\n", argv[0]);
        return 2;
    }
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/*", argv[1]);
    glob_t seeds;
    if (glob(pattern, 0, NULL, &seeds) != 0) {
        fprintf(stderr, "no seeds in %s\n", argv[1]);
        return 1;
    }
    if (LLVMFuzzerInitialize != NULL) {
        LLVMFuzzerInitialize(&argc, &argv);
    }
    bool sound = true;
    for (size_t i = 0; sound && i < seeds.gl_pathc; i++) {
        fprintf(stderr, "%s\n", seeds.gl_pathv[i]);
        sound = replay(seeds.gl_pathv[i]);
    }
    globfree(&seeds);
    return sound ? 0 : 1;
}
