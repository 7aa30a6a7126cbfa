/* Makes the work-item functions describe a virtual grid: one with more than three dimensions, or
 * more groups than a device takes. The runtime puts this and the grid's sizes ahead of a source. */

static inline ulong rd_virtual_group_id(uint d) {
    const ulong line =
        get_group_id(1) * (ulong)get_num_groups(0) + get_global_id(0) / get_local_size(0);
    const ulong index = line / RD_VIRTUAL_STRIDE(d);
    return d + 1 == RD_VIRTUAL_RANK ? index : index % RD_VIRTUAL_GROUPS(d);
}

static inline ulong rd_virtual_index(uint d) {
    return d < 3 ? rd_virtual_group_id(d) * get_local_size(d) + get_local_id(d)
                 : rd_virtual_group_id(d);
}

static inline bool rd_virtual_is_padding(void) {
    bool outside = false;
    for (uint d = 0; d < RD_VIRTUAL_RANK; d++)
        outside |= rd_virtual_index(d) >= RD_VIRTUAL_ITEMS(d);
    return outside;
}

#undef get_work_dim
#undef get_group_id
#undef get_num_groups
#undef get_global_id
#undef get_global_size
#undef get_global_offset
#undef RD_IS_PADDING
#define get_work_dim() ((uint)RD_VIRTUAL_RANK)
#define get_group_id(d) rd_virtual_group_id(d)
#define get_num_groups(d) RD_VIRTUAL_GROUPS(d)
#define get_global_id(d) (rd_virtual_index(d) + RD_VIRTUAL_OFFSET(d))
#define get_global_size(d) RD_VIRTUAL_ITEMS(d)
#define get_global_offset(d) RD_VIRTUAL_OFFSET(d)
#define RD_IS_PADDING rd_virtual_is_padding()
