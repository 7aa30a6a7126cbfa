#include "operators/io/files/pages.h"

#include "operators/base/parallel.h"
#include "operators/base/space.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

enum { HUGE_PAGE = 2 << 20, STRETCH = 16 * HUGE_PAGE, MOST_HELD_PAGES = 24 };

typedef struct {
    pthread_mutex_t lock;
    bool allocated, huge;
} stretch;

struct rd_mapping {
    int fd;
    uint8_t *start;
    size_t size, count;
    pthread_t allocator;
    bool allocating;
    atomic_bool closing;
    atomic_size_t huge_pages_touched;
    stretch stretches[];
};

void *rd_pages_new(size_t size) {
    if (size < (size_t)2 * HUGE_PAGE)
        return calloc(size, 1);
    void *block = NULL;
    if (posix_memalign(&block, HUGE_PAGE, size) != 0)
        return NULL;
    /* Dropping the pages zeroes them, and clears the way for huge ones. */
    const size_t whole = size / HUGE_PAGE * HUGE_PAGE;
    const size_t zeroed = madvise(block, whole, MADV_DONTNEED) == 0 ? whole : 0;
    madvise(block, whole, MADV_HUGEPAGE);
    memset((char *)block + zeroed, 0, size - zeroed);
    return block;
}

static uint8_t *map_aligned(int fd, size_t size) {
    const size_t mapped = rd_round_up(size, (size_t)sysconf(_SC_PAGESIZE));
    uint8_t *room = mmap(NULL, mapped + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    const size_t lead = -(uintptr_t)room % HUGE_PAGE;
    uint8_t *map = room + lead;
    if (mmap(map, mapped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED) {
        munmap(room, mapped + HUGE_PAGE);
        return NULL;
    }
    if (lead)
        munmap(room, lead);
    munmap(map + mapped, HUGE_PAGE - lead);
    return map;
}

rd_mapping *rd_mapping_open(int fd, size_t size) {
    const size_t count = rd_ceil_div(size, STRETCH);
    rd_mapping *mapping = calloc(1, sizeof *mapping + count * sizeof(stretch));
    if (!mapping || !(mapping->start = map_aligned(fd, size))) {
        free(mapping);
        return NULL;
    }
    mapping->fd = fd;
    mapping->size = size;
    for (; mapping->count < count; mapping->count++)
        pthread_mutex_init(&mapping->stretches[mapping->count].lock, NULL);
    return mapping;
}

/* Linux makes a huge page only where there is a small one. */
static bool collapse(uint8_t *start, size_t size) {
    for (size_t at = 0; at < size; at += HUGE_PAGE)
        madvise(start + at, 1, MADV_POPULATE_WRITE);
    const bool collapsed = madvise(start, size, MADV_COLLAPSE) == 0;
    madvise(start, size, MADV_DONTNEED);
    return collapsed;
}

/* Small pages come faster from fallocate, which takes turns, than from faults, which contend.
 * Says whether the pages are huge. */
static bool allocate_stretch(rd_mapping *mapping, size_t index) {
    stretch *part = &mapping->stretches[index];
    const size_t offset = index * STRETCH;
    const size_t size = RD_MIN(mapping->size - offset, (size_t)STRETCH);
    pthread_mutex_lock(&part->lock);
    if (!part->allocated) {
        part->huge = collapse(mapping->start + offset, size / HUGE_PAGE * HUGE_PAGE);
        if (!part->huge)
            fallocate(mapping->fd, 0, (off_t)offset, (off_t)size);
        part->allocated = true;
    }
    pthread_mutex_unlock(&part->lock);
    return part->huge;
}

static rd_status allocate_unless_closing(void *context, size_t index, rd_error *err) {
    rd_mapping *mapping = context;
    (void)err;
    if (!mapping->closing)
        allocate_stretch(mapping, index);
    return RD_OK;
}

static void *allocate_all(void *context) {
    rd_mapping *mapping = context;
    rd_error ignored;
    rd_parallel_for(mapping->count, rd_ceil_div(rd_host_cores(), 2), allocate_unless_closing,
                    mapping, &ignored);
    return NULL;
}

void rd_mapping_allocate(rd_mapping *mapping) {
    mapping->allocating = pthread_create(&mapping->allocator, NULL, allocate_all, mapping) == 0;
}

/* Written pages are let go, so that they do not count as this process's memory. That interrupts
 * every core, so huge ones go many at a time. */
static void let_go(rd_mapping *mapping, uint8_t *pages, size_t size, bool huge) {
    const size_t touched = rd_ceil_div((uintptr_t)pages % HUGE_PAGE + size, HUGE_PAGE);
    if (!huge) {
        madvise(pages, size, MADV_DONTNEED);
    } else if (atomic_fetch_add(&mapping->huge_pages_touched, touched) >= MOST_HELD_PAGES) {
        mapping->huge_pages_touched = 0;
        madvise(mapping->start, mapping->size, MADV_DONTNEED);
    }
}

/* The pages are allocated first, as touching one that a full disk lacks raises SIGBUS. */
bool rd_mapping_write(rd_mapping *mapping, uint64_t offset, const void *bytes, size_t size) {
    if (offset + size > mapping->size)
        return false;
    bool huge = false;
    for (size_t i = offset / STRETCH; mapping->allocating && i * STRETCH < offset + size; i++)
        huge |= allocate_stretch(mapping, i);
    const size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *pages = mapping->start + offset - lead;
    const bool allocated =
        madvise(pages, lead + size, MADV_POPULATE_WRITE) == 0 ||
        (errno == EINVAL && fallocate(mapping->fd, 0, (off_t)offset, (off_t)size) == 0);
    if (allocated)
        memcpy(pages + lead, bytes, size);
    let_go(mapping, pages, lead + size, huge);
    return allocated;
}

void rd_mapping_close(rd_mapping *mapping) {
    if (!mapping)
        return;
    mapping->closing = true;
    if (mapping->allocating)
        pthread_join(mapping->allocator, NULL);
    for (size_t i = 0; i < mapping->count; i++)
        pthread_mutex_destroy(&mapping->stretches[i].lock);
    munmap(mapping->start, mapping->size);
    free(mapping);
}
