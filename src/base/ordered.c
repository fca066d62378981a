#include "base/ordered.h"

#include <stdatomic.h>

/* A full run takes just 4 KiB with malloc's header, so runs fill the holes that freed buffers leave. */
enum { RUN_MAX = 509, FIRST_CAPACITY = 3 };

/* An array with room at both ends. In a nested set no run is empty. */
struct run {
    uint32_t start, count, capacity;
    _Atomic uint32_t
        hint; /* where the last search ended. Atomic, since a set that nobody changes may be shared */
    void *slots[];
};

static void **items(const struct run *run) { return (void **)run->slots + run->start; }

static struct run *run_new(uint32_t capacity) {
    struct run *run = allocate(sizeof *run + capacity * sizeof(void *));
    *run = (struct run){.capacity = capacity};
    return run;
}

/* Makes room for `extra` more at the end, growing to no more than `limit`. */
static void run_reserve(struct run **place, uint32_t extra, uint32_t limit) {
    struct run *run = *place;
    if (run->start + run->count + extra <= run->capacity) return;
    memmove(run->slots, items(run), run->count * sizeof(void *));
    run->start = 0;
    uint32_t roomy = MIN(2 * (run->count + extra), limit);
    if (roomy <= run->capacity) return;
    run->capacity = roomy;
    *place = reallocate(run, sizeof *run + roomy * sizeof(void *));
}

static void run_insert(struct run **place, uint32_t index, void *item, uint32_t limit) {
    struct run *run = *place;
    ASSERT(run);
    if (run->start && index <= run->count / 2) {
        run->start--;
        memmove(items(run), items(run) + 1, index * sizeof(void *));
    } else {
        run_reserve(place, 1, limit);
        run = *place;
        if (index < run->count)
            memmove(items(run) + index + 1, items(run) + index, (run->count - index) * sizeof(void *));
    }
    items(run)[index] = item;
    run->count++;
}

static void run_delete(struct run *run, uint32_t index) {
    if (--run->count == 0) {
        run->start = 0;
    } else if (index <= run->count / 2) {
        if (index) memmove(items(run) + 1, items(run), index * sizeof(void *));
        run->start++;
    } else {
        memmove(items(run) + index, items(run) + index + 1, (run->count - index) * sizeof(void *));
    }
}

/* Moves the items of `from` that are at `index` or later to the end of *to. */
static void run_move_tail(struct run *from, uint32_t index, struct run **to) {
    uint32_t moved = from->count - index;
    run_reserve(to, moved, RUN_MAX);
    memcpy(items(*to) + (*to)->count, items(from) + index, moved * sizeof(void *));
    (*to)->count += moved;
    from->count = index;
}

static uint32_t run_count(const struct ordered *set) {
    return set->nested ? set->root->count : set->count != 0;
}

static struct run **run_at(const struct ordered *set, uint32_t index) {
    return set->nested ? (struct run **)items(set->root) + index : (struct run **)&set->root;
}

void ordered_free(struct ordered *set) {
    for (uint32_t i = 0; set->nested && i < set->root->count; i++) free(*run_at(set, i));
    free(set->root);
    *set = (struct ordered){0};
}

/* The last slot whose item sorts before `key`, as the first one's does. In a run of runs that is each one's
 * first item. A batch's messages lie side by side, so it looks around the last result before it bisects. */
static inline uint32_t last_before(struct run *run, bool of_runs, const void *key, ordered_compare *compare) {
    uint32_t low = 0, high = run->count;
    uint32_t probe = atomic_load_explicit(&run->hint, memory_order_relaxed);
    for (int near = 3; high - low > 1; near--) {
        probe = near > 0 ? MIN(MAX(probe, low + 1), high - 1) : (low + high) / 2;
        const void *slot = items(run)[probe];
        *(compare(key, of_runs ? items(slot)[0] : slot) > 0 ? &low : &high) = probe;
    }
    atomic_store_explicit(&run->hint, low, memory_order_relaxed);
    return low;
}

/* Between two runs, the cursor is at the end of the earlier one. */
struct ordered_cursor ordered_seek(const struct ordered *set, const void *key, ordered_compare *compare) {
    if (set->count == 0 || compare(key, ordered_first(set)) <= 0) return (struct ordered_cursor){0};

    uint32_t last = run_count(set) - 1;
    const struct run *run = *run_at(set, last);
    if (compare(key, items(run)[run->count - 1]) > 0) return (struct ordered_cursor){last, run->count};
    uint32_t index = set->nested ? last_before(set->root, true, key, compare) : 0;
    return (struct ordered_cursor){index, last_before(*run_at(set, index), false, key, compare) + 1};
}

void *ordered_next(const struct ordered *set, struct ordered_cursor *cursor) {
    for (; cursor->run < run_count(set); *cursor = (struct ordered_cursor){cursor->run + 1, 0}) {
        const struct run *run = *run_at(set, cursor->run);
        if (cursor->index < run->count) return items(run)[cursor->index++];
    }
    return NULL;
}

void *ordered_first(const struct ordered *set) { return set->count ? items(*run_at(set, 0))[0] : NULL; }

void *ordered_find(const struct ordered *set, const void *key, ordered_compare *compare) {
    struct ordered_cursor cursor = ordered_seek(set, key, compare);
    void *item = ordered_next(set, &cursor);
    return item && compare(key, item) == 0 ? item : NULL;
}

size_t ordered_rank(const struct ordered *set, struct ordered_cursor cursor) {
    size_t rank = cursor.index;
    for (uint32_t i = 0; i < cursor.run; i++) rank += (*run_at(set, i))->count;
    return rank;
}

/* Splits a full run where the next item goes, not in half, so that a rising series leaves full runs behind.
 */
static struct ordered_cursor split(struct ordered *set, struct ordered_cursor at) {
    struct run *full = *run_at(set, at.run), *later = run_new(RUN_MAX);
    if (!set->nested) {
        set->root = run_new(FIRST_CAPACITY);
        set->nested = true;
        run_insert(&set->root, 0, full, UINT32_MAX);
    }
    run_move_tail(full, at.index, &later);
    run_insert(&set->root, at.run + 1, later, UINT32_MAX);
    return at.index == RUN_MAX ? (struct ordered_cursor){at.run + 1, 0} : at;
}

void ordered_add(struct ordered *set, void *item, ordered_compare *compare) {
    struct ordered_cursor at = ordered_seek(set, item, compare);
    if (!set->root) *set = (struct ordered){run_new(FIRST_CAPACITY)};
    if (at.index == RUN_MAX && at.run + 1 < run_count(set)) at = (struct ordered_cursor){at.run + 1, 0};
    if ((*run_at(set, at.run))->count == RUN_MAX) at = split(set, at);
    run_insert(run_at(set, at.run), at.index, item, RUN_MAX);
    set->count++;
}

static void drop_run(struct ordered *set, uint32_t index) {
    free(*run_at(set, index));
    run_delete(set->root, index);
    if (set->root->count > 1) return;
    struct run *only = *run_at(set, 0);
    free(set->root);
    set->root = only;
    set->nested = false;
}

/* Keeps neighbours more than half full together, which bounds the memory that scattered survivors hold. */
static bool merge_if_sparse(struct ordered *set, uint32_t later) {
    if (later == 0 || later >= run_count(set)) return false;
    if ((*run_at(set, later - 1))->count + (*run_at(set, later))->count > RUN_MAX / 2) return false;
    run_move_tail(*run_at(set, later), 0, run_at(set, later - 1));
    drop_run(set, later);
    return true;
}

static void remove_at(struct ordered *set, struct ordered_cursor at) {
    struct run *run = *run_at(set, at.run);
    run_delete(run, at.index);
    set->count--;
    if (!set->nested) return;
    if (run->count == 0)
        drop_run(set, at.run);
    else if (!merge_if_sparse(set, at.run))
        merge_if_sparse(set, at.run + 1);
}

void ordered_remove(struct ordered *set, const void *item, ordered_compare *compare) {
    struct ordered_cursor at = ordered_seek(set, item, compare);
    const void *found = ordered_next(set, &at);
    ASSERT(found == item);
    at.index--;
    remove_at(set, at);
}

void *ordered_take_first(struct ordered *set) {
    void *item = ordered_first(set);
    if (item) remove_at(set, (struct ordered_cursor){0});
    return item;
}
