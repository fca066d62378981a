/* Stands in for libFuzzer's main: feeds a fuzz target each file named, so the corpus is an ordinary test. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/core.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void replay(const char *path) {
    FILE *file = fopen(path, "rb");
    struct stat status;
    ASSERT(file && fstat(fileno(file), &status) == 0);
    size_t size = (size_t)status.st_size;
    uint8_t *data = allocate(size); /* no spare byte, so that reading past the end is caught */
    ASSERT(fread(data, 1, size, file) == size);
    fclose(file);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("This fuzz target has no corpus.\n", stderr);
        return EXIT_FAILURE;
    }
    for (int i = 1; i < argc; i++) {
        fprintf(stderr, "%s\n", argv[i]);
        replay(argv[i]);
    }
    return EXIT_SUCCESS;
}
