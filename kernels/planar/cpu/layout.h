/* Sizes on which the CPU kernels and their host code agree. Valid as C and as OpenCL C. */
#ifndef RD_PLANAR_CPU_LAYOUT_H
#define RD_PLANAR_CPU_LAYOUT_H

enum {
    /* The adjoint. */
    RD_PLANAR_PATCH = 8,     /* the widest square of pixels that is held in registers */
    RD_PLANAR_TILE = 64,     /* the widest square of pixels for one work-item */
    RD_PLANAR_STAGE = 272,   /* room for the bins of one view that a tile meets */
    RD_PLANAR_OVERREAD = 64, /* how far a lookup may read past the samples that it needs */

    /* The forward. */
    RD_PLANAR_FAN_BINS = 128, /* one work-item's bins... */
    RD_PLANAR_FAN_VIEWS = 32, /* ...and its most views */
    RD_PLANAR_BLOCK = 16,     /* BLOCK, the side of the squares in which slices are packed */

    /* Deep stacks: one work-item's pixels and bins. */
    RD_PLANAR_DEEP_TILE = 32,
    RD_PLANAR_DEEP_BINS = 64,

    RD_PLANAR_VIEW_GROUP = 16
};

/* A symmetry of the image is a sum of these. Pixel (x, y) of the copy that it makes is the image's
 * at (x, y) first transposed, then flipped. */
enum { RD_PLANAR_FLIP_X = 1, RD_PLANAR_FLIP_Y = 2, RD_PLANAR_TRANSPOSE = 4 };

/* Whether a ray steps through the columns, from the sizes of its normal. A diagonal one does not.
 */
#define RD_PLANAR_IS_FLAT(x, y) ((y) > (x) * (1 + 1e-14))

/* The rd_planar_view of consecutive views. The last group repeats the last view. */
typedef struct {
    double bin[3][RD_PLANAR_VIEW_GROUP], depth[3][RD_PLANAR_VIEW_GROUP];
} rd_planar_view_group;

#endif
