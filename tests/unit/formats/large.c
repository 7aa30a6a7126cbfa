/* Files past 4 GiB. Only their last frame is written, so they take no room where files are sparse.
 */
#include "tests/unit/formats/files.h"

#include <stdio.h>

TEST(format_large, the_last_frame_of_5_gib_reads_back) {
    static const char *const formats[] = {"npy", "tiff", "h5", "mrc"};
    const rd_space space = rd_space3(RD_UINT16, 2500, 1024, 1024);
    const rd_box last = {{2499, 0, 0}, {1, 1024, 1024}};
    const size_t count = rd_box_count(&last);
    uint16_t *written = test_alloc(count, sizeof *written);
    for (size_t i = 0; i < count; i++)
        written[i] = (uint16_t)(i * 7);
    for (size_t i = 0; i < RD_COUNT(formats); i++) {
        const rd_write_options options = {.format = rd_output_format_find(formats[i]),
                                          .path = io_path(test_folder(), "large")};
        rd_output *output = NULL;
        const rd_status st = rd_output_open(&space, &options, &output, ERR);
        if (st == RD_ENOSPACE) {
            printf("skipped: %s ", ERR->detail);
            return;
        }
        OK(st);
        OK(rd_output_put_host(output, &last, written, ERR));
        OK(output->commit(output, NULL, ERR));
        output->close(output);
        rd_frames *frames = io_open(io_file(options.path), NULL)->data;
        uint16_t *read = test_alloc(count, sizeof *read);
        REQUIRE(rd_space_equal(&frames->space, &space));
        OK(frames->read(frames, &last, read, ERR));
        EXPECT_THAT(memcmp(read, written, count * sizeof *read) == 0, "%s", formats[i]);
    }
}
