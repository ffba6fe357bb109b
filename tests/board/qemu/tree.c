// SPDX-License-Identifier: GPL-2.0-or-later
#include "qemu/osdep.h"

#include <libfdt.h>

#include "hw/boards.h"
#include "qemu/error-report.h"
#include "sysemu/device_tree.h"

#include "tree.h"

const void *tree_load(void)
{
	static const void *tree;
	int size;

	if (!tree && current_machine->dtb)
		tree = load_device_tree(current_machine->dtb, &size);
	if (!tree) {
		error_report("the board is fitted by its device tree: give one with -dtb");
		exit(EXIT_FAILURE);
	}
	return tree;
}

bool tree_has(const char *compatible, const char *property)
{
	const void *tree = tree_load();
	int node = fdt_node_offset_by_compatible(tree, -1, compatible);

	return node >= 0 && (!property || fdt_getprop(tree, node, property, NULL));
}

uint32_t tree_stream_cell(int stream, const char *property, uint32_t absent)
{
	const void *tree = tree_load();
	g_autofree char *alias = g_strdup_printf("dmaring%d", stream);
	int bytes;
	const fdt32_t *cell = fdt_getprop(tree, fdt_path_offset(tree, alias), property, &bytes);

	return cell && bytes >= (int)sizeof(*cell) ? fdt32_to_cpu(*cell) : absent;
}
