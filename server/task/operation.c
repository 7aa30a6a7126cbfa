#include "server/task/operation.h"

#include "operators/methods/method.h"

#include <string.h>

#define RD_OPERATION(name) extern const rd_operation rd_operation_##name;
#include "server/task/operations.def"
#undef RD_OPERATION

const rd_operation *const rd_operations[] = {
#define RD_OPERATION(name) &rd_operation_##name,
#include "server/task/operations.def"
#undef RD_OPERATION
    NULL};

const rd_operation *rd_operation_find(const char *name) {
    const rd_operation *const *operation = rd_operations;
    while (*operation && strcmp((*operation)->name, name) != 0)
        operation++;
    return *operation;
}

static void add_groups(rd_group_list *list, const rd_param_group *const *groups) {
    for (; *groups; groups++) {
        size_t i = 0;
        while (list->groups[i] && list->groups[i] != *groups)
            i++;
        if (i + 1 < RD_COUNT(list->groups))
            list->groups[i] = *groups;
    }
}

rd_group_list rd_operation_groups(const rd_operation *operation) {
    rd_group_list list = {{NULL}};
    add_groups(&list, operation->groups);
    for (size_t i = 0; operation->takes_method && rd_methods[i]; i++)
        add_groups(&list, rd_methods[i]->groups);
    return list;
}
