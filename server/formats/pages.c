#include "server/formats/pages.h"

#include "operators/base/parallel.h"
#include "operators/base/space.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

enum { HUGE_PAGE = 2 << 20, COLLAPSED_TOGETHER = 32 * HUGE_PAGE };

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

uint8_t *rd_pages_map(int fd, size_t size) {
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

typedef struct {
    uint8_t *map;
    size_t size;
} huge_pages;

/* Linux makes a huge page only of a stretch that has a small one. */
static rd_status collapse(void *context, size_t item, rd_error *err) {
    const huge_pages *all = context;
    uint8_t *start = all->map + item * COLLAPSED_TOGETHER;
    const size_t size = RD_MIN(all->size - item * COLLAPSED_TOGETHER, (size_t)COLLAPSED_TOGETHER);
    for (size_t at = 0; at < size; at += HUGE_PAGE)
        madvise(start + at, 1, MADV_POPULATE_WRITE);
    const bool possible = madvise(start, size, MADV_COLLAPSE) == 0 || errno == EAGAIN;
    madvise(start, size, MADV_DONTNEED);
    return possible ? RD_OK : rd_fail_memory(err);
}

void rd_pages_allocate(int fd, uint8_t *map, size_t size) {
    huge_pages all = {map, size / HUGE_PAGE * HUGE_PAGE};
    rd_error ignored;
    /* One thread allocates small pages faster than several do. */
    if (rd_parallel_for(rd_ceil_div(all.size, COLLAPSED_TOGETHER), rd_host_cores(), collapse, &all,
                        &ignored) != RD_OK)
        fallocate(fd, 0, 0, (off_t)size);
}

/* The pages are allocated first, as touching one that a full disk lacks raises SIGBUS, and are let
 * go at once, so that they do not count as this process's memory. */
bool rd_pages_write(int fd, uint8_t *map, uint64_t offset, const void *bytes, size_t size) {
    const size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *pages = map + offset - lead;
    const bool allocated = madvise(pages, lead + size, MADV_POPULATE_WRITE) == 0 ||
                           (errno == EINVAL && fallocate(fd, 0, (off_t)offset, (off_t)size) == 0);
    if (allocated)
        memcpy(pages + lead, bytes, size);
    madvise(pages, lead + size, MADV_DONTNEED);
    return allocated;
}
