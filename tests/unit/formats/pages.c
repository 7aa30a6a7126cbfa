#include "operators/io/files/pages.h"
#include "tests/unit/formats/files.h"

#include <sys/mman.h>
#include <unistd.h>

enum { ODD_SIZE = (9 << 20) + 12345 };

static size_t count_nonzero(const uint8_t *bytes, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += bytes[i] != 0;
    return count;
}

TEST(format_pages, new_memory_is_zero_also_when_it_was_used_before) {
    for (int round = 0; round < 4; round++) {
        uint8_t *block = rd_pages_new(ODD_SIZE);
        REQUIRE(block);
        EXPECT(count_nonzero(block, ODD_SIZE) == 0);
        memset(block, 1, ODD_SIZE);
        EXPECT(count_nonzero(block, ODD_SIZE) == ODD_SIZE);
        free(block);
    }
}

TEST(format_pages, a_file_keeps_its_bytes_and_size_when_it_gets_its_pages) {
    const int fd = memfd_create("pages", MFD_CLOEXEC);
    const size_t across_two = (4 << 20) - 2;
    REQUIRE(ftruncate(fd, ODD_SIZE) == 0 && pwrite(fd, "head", 4, 0) == 4);
    rd_mapping *mapping = rd_mapping_open(fd, ODD_SIZE);
    REQUIRE(mapping);
    rd_mapping_allocate(mapping);
    EXPECT(rd_mapping_write(mapping, across_two, "body", 4));
    EXPECT(rd_mapping_write(mapping, ODD_SIZE - 4, "tail", 4));
    EXPECT(!rd_mapping_write(mapping, ODD_SIZE - 3, "over", 4));
    rd_mapping_close(mapping);
    uint8_t *file = test_alloc(ODD_SIZE + 1, 1);
    EXPECT(pread(fd, file, ODD_SIZE + 1, 0) == ODD_SIZE);
    close(fd);
    EXPECT(memcmp(file, "head", 4) == 0 && memcmp(file + across_two, "body", 4) == 0 &&
           memcmp(file + ODD_SIZE - 4, "tail", 4) == 0);
    EXPECT(count_nonzero(file, ODD_SIZE) == 12);
}
