// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The node's tunables. A context copies them when it starts, so a change harms no running job. */
#include <linux/device.h>
#include <linux/module.h>

#include "kmod/tunables.h"

struct tunable {
	struct device_attribute file;
	enum kmpi_tunable_scope scope;
	u64 lowest, highest;
	u64 value;
};

static int parse(struct tunable *tunable, const char *text)
{
	char digits[24];
	u64 value;

	if (strscpy(digits, text, sizeof(digits)) < 0 || kstrtou64(strim(digits), 10, &value))
		return -EINVAL;
	if (value < tunable->lowest || value > tunable->highest)
		return -EINVAL;
	WRITE_ONCE(tunable->value, value);
	return 0;
}

static ssize_t tunable_show(struct device *device, struct device_attribute *file, char *text)
{
	return sysfs_emit(text, "%llu\n",
			  READ_ONCE(container_of(file, struct tunable, file)->value));
}

static ssize_t tunable_store(struct device *device, struct device_attribute *file, const char *text,
			     size_t size)
{
	return parse(container_of(file, struct tunable, file), text) ?: size;
}

static int parameter_set(const char *text, const struct kernel_param *parameter)
{
	return parse(parameter->arg, text);
}

static const struct kernel_param_ops parameter_ops = { .set = parameter_set };

#define DEFINE_TUNABLE(name, its_scope, its_lowest, its_highest, initial, meaning) \
	static struct tunable tunable_##name = {                                   \
		.file = __ATTR(name, 0644, tunable_show, tunable_store),           \
		.scope = KMPI_SCOPE_##its_scope,                                   \
		.lowest = (its_lowest),                                            \
		.highest = (its_highest),                                          \
		.value = (initial),                                                \
	};                                                                         \
	module_param_cb(name, &parameter_ops, &tunable_##name, 0);                 \
	MODULE_PARM_DESC(name, meaning);
KMPI_TUNABLES(DEFINE_TUNABLE)

#define LIST_FILE(name, ...) &tunable_##name.file.attr,
static struct attribute *files[] = { KMPI_TUNABLES(LIST_FILE) NULL };

const struct attribute_group kmpi_tuning_group = { .name = "tuning", .attrs = files };

int kmpi_tunables_resolve(struct kmpi_tunables *tunables, u64 overridden)
{
	u64 *values = (u64 *)tunables;

	BUILD_BUG_ON(KMPI_TUNABLE_COUNT >= 64);
	if (overridden >> KMPI_TUNABLE_COUNT)
		return -EINVAL;
	for (unsigned int i = 0; i < KMPI_TUNABLE_COUNT; i++) {
		const struct tunable *tunable = container_of(files[i], struct tunable, file.attr);
		u64 node_value = READ_ONCE(tunable->value);

		if (!(overridden & BIT_ULL(i)))
			values[i] = node_value;
		else if (values[i] < tunable->lowest || values[i] > tunable->highest)
			return -EINVAL;
		else if (tunable->scope == KMPI_SCOPE_LIMIT)
			values[i] = min(values[i], node_value);
	}
	return 0;
}
