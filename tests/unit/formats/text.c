/* Tables, angle lists and JSON, as people save them. */
#include "operators/text/base64.h"
#include "tests/unit/formats/files.h"

#include <math.h>

static rd_status read_angles(const char *text, cJSON **geometry) {
    const rd_source source = io_text(text);
    cJSON *metadata;
    RD_CHECK(rd_geometry_file_describe(&source, &io_limits, NULL, &metadata, ERR));
    cJSON_AddItemToObject(io_json("{}"), "kept", metadata);
    *geometry = cJSON_GetObjectItem(metadata, "geometry");
    return RD_OK;
}

TEST(format_text, tables_read_alike) {
    static const char *const tables[] = {
        "0.5,-2,3\n4,1234.5,6e-3\n",
        "\ufeff0.5,-2,3\r\n4,1234.5,6e-3",
        "0.5 -2   3\r  4\t1234.5 6D-3\r",
        "Scan 12 of 2024\n\nbin 0;bin 1;bin 2\n0,5;-2;3;\n\n4;1.234,5;0,006;\n;;;\n",
        "sep=|\n0.5|\u22122|3\n# a note\n4|1 234.5|0.006\n\n",
        "\"0,5\",\"-2\",\"3\"\n\"4\",\"1234,5\",\"0,006\"\n",
        "0.5, -2, 3\n4, \"1,234.5\", .006 # a note\n",
        "0,5\t-2\t3\n4\t1234,5\t0,006\n",
        ",0,1,2\n0,0.5,-2,3\n1,4,1234.5,0.006\n",
        ",0.5,-2,3\n,4,1234.5,0.006\n",
        "[[0.5,-2,3],[4,1234.5,6e-3]]",
        "{\"shape\":[2,3],\"data\":[0.5,-2,3,4,1234.5,6e-3]}",
        "{\"data\":{\"base64\":\"MC41LC0yLDMKNCwxMjM0LjUsNmUtMw\"}}"};
    const double expected[] = {0.5, -2, 3, 4, 1234.5, 6e-3};
    for (size_t i = 0; i < RD_COUNT(tables); i++) {
        rd_frames *table = io_open(io_text(tables[i]), NULL)->data;
        EXPECT_THAT(strcmp(rd_space_text(&table->space).text, "2 x 3 float64") == 0 &&
                        test_relative_error(io_samples(table), expected, 6) == 0,
                    "%s", tables[i]);
    }
    const char utf16[] = "\xff\xfe"
                         "7\0\t\0"
                         "8\0\r\0\n";
    const rd_source source = {.name = "wide", .bytes = utf16, .size = sizeof utf16};
    EXPECT(io_mean(io_open(source, NULL)->data) == 7.5);
}

TEST(format_text, faults_name_their_place) {
    static const struct {
        const char *text;
        rd_status status;
        const char *words;
    } cases[] = {{"1,2,3\n4,5\n", RD_EINVALID, "line 2 has 2 values"},
                 {"1,2,3\n4,,6\n", RD_ESYNTAX, "line 2, column 2 is empty"},
                 {"x,2,3\n4,5,6\n", RD_ESYNTAX, "line 1, column 1"},
                 {"1,2,3\n#N/A,5,6\n", RD_ESYNTAX, "line 2, column 1"},
                 {"1,2\n3,1e999\n", RD_ESYNTAX, "1e999"},
                 {"1,234;2\n3;4\n", RD_EINVALID, "thousands"},
                 {"[[1,2],\n [3,]]", RD_ESYNTAX, "line 2, column 4"},
                 {"about 1,2,3\n4,5,6\n", RD_ESYNTAX, "line 1"},
                 {",2,3\n4,5,6\n", RD_ESYNTAX, "line 1, column 1 is empty"},
                 {"[[1,2]] x", RD_ESYNTAX, "text follows"},
                 {"[[1,2],[3]]", RD_EINVALID, "data[1] has 1"},
                 {"[[1,null]]", RD_EINVALID, "data[0][1]"},
                 {"[1e999]", RD_ESYNTAX, "too large"},
                 {"[]", RD_EINVALID, "empty"},
                 {"{\"data\":[1],\"data\":[2]}", RD_ESYNTAX, "twice"},
                 {"{\"radond\":2,\"data\":[1]}", RD_EINVALID, "version 2"},
                 {"{\"base64\":\"!!\"}", RD_ESYNTAX, "base64"}};
    for (size_t i = 0; i < RD_COUNT(cases); i++)
        EXPECT_FAILS(io_try(io_text(cases[i].text), &io_limits), cases[i].status, cases[i].words);
    EXPECT_FAILS(io_try(io_text("[[[1]]]"), &(rd_read_options){.max_json_depth = 2}), RD_ETOOBIG,
                 "--max-json-depth");
    EXPECT_FAILS(io_try(io_text("1,2,3\n4,5,6\n"), &(rd_read_options){.max_memory = 20}),
                 RD_ETOOBIG, "--max-decoded-size");
}

TEST(format_text, angle_lists_read_alike) {
    static const char *const lists[] = {
        "0\n22.5\n45\n",
        "0, 22.5, 45",
        "Scan of Monday, angles\n0,0\n22,5\n45,0\n",
        "Angle (deg)\r\n0\r\n22,5\r\n45\r\n",
        "0,0\n22,5\n45,0\n",
        "0\xc2\xb0 22.5\xc2\xb0 45\xc2\xb0",
        "# radians\n0\n0.39269908169872414\n0.78539816339744828\n",
        "Proj Angle(deg)\n1: 0.0\n2: 22.5\n3: 45.0\n",
        "file,theta,time\na.tif,0,9\nb.tif,22.5,10\nc.tif,45,11\n",
        "Views\tFrames\n3\t1\nView\tAngle(deg)\tTime(s)\n1\t0\t0.1\n2\t22.5\t0.2\n3\t45\t0.3\n",
        "[0, 22.5, 45]",
        "{\"geometry\": {\"angles\": [0, 22.5, 45]}}"};
    cJSON *geometry = NULL;
    for (size_t i = 0; i < RD_COUNT(lists); i++) {
        OK(read_angles(lists[i], &geometry));
        EXPECT_THAT(cJSON_GetArraySize(rd_json_get(geometry, "angles")) == 3 &&
                        fabs(io_geometry_number(geometry, "angles", 1) - 22.5) < 1e-12,
                    "%s", lists[i]);
    }
    EXPECT_FAILS(read_angles("0,0\n1,2\n2,4\n", &geometry), RD_EINVALID, "decimal comma");
    EXPECT_FAILS(read_angles("i,angle\n0,0.5\n1,2.5\nTotal,3\n", &geometry), RD_ESYNTAX, "Total");
    EXPECT_FAILS(read_angles("i,angle\n0,\n1,\n", &geometry), RD_ESYNTAX, "column 2 is empty");
    EXPECT_FAILS(read_angles("0\nnan\n2\n", &geometry), RD_EINVALID, "line 2");
    EXPECT_FAILS(read_angles("5 1.5\n7 2.5\n", &geometry), RD_EINVALID, "2 columns");
    EXPECT_FAILS(read_angles("[XTekCT]\nSrcToObject=3\n", &geometry), RD_EINVALID, "SrcToDetector");
}

TEST(format_text, base64_follows_rfc_4648) {
    rd_text text = {0};
    rd_base64_encode(&text, "fooba", 5);
    OK(rd_base64_decode("data:text/plain;base64,Zm9v\nYg==", &text, ERR));
    EXPECT(strcmp(text.data, "Zm9vYmE=foob") == 0);
    rd_text_free(&text);
}
