#include "cli/client/profile.h"

struct slice profile_setting(struct slice file, struct slice profile, struct slice name) {
    struct slice line, key, found = NO_SLICE;
    bool inside = false;
    slice_take_prefix(&file, S("\xef\xbb\xbf"));
    while (slice_next(&file, '\n', &line)) {
        line = slice_trim(line);
        if (slice_take_prefix(&line, S("[")))
            inside = slice_next(&line, ']', &key) && slice_equal(slice_trim(key), profile);
        else if (inside && slice_next(&line, '=', &key) && slice_equal_nocase(slice_trim(key), name))
            found = slice_trim(line);
    }
    return found.len ? found : NO_SLICE;
}
