#include "base/file_write.h"

#include <unistd.h>

bool file_write(int fd, struct slice contents) {
    while (contents.len) {
        ssize_t written = write(fd, contents.ptr, contents.len);
        if (written < 0) return false;
        contents = slice_skip(contents, (size_t)written);
    }
    return true;
}
