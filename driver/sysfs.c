// SPDX-License-Identifier: GPL-2.0
/* Counters in /sys/class/misc/dmaringN/statistics. They run from the probe, across all runs. */
#include <linux/math64.h>
#include <linux/sysfs.h>

#include "dmaring.h"

static struct dmaring_counters counters_of(struct device *dev)
{
	struct dmaring *ring = container_of(dev_get_drvdata(dev), struct dmaring, misc);
	struct dmaring_counters counters;

	spin_lock_irq(&ring->lock);
	dmaring_sample(ring);
	counters = ring->counters;
	if (ring->running)
		counters.laps += dmaring_run_laps(ring->run);
	spin_unlock_irq(&ring->lock);
	return counters;
}

struct counter {
	struct device_attribute attribute;
	size_t offset;
};

static ssize_t show_counter(struct device *dev, struct device_attribute *attribute, char *text)
{
	struct dmaring_counters counters = counters_of(dev);
	size_t offset = container_of(attribute, struct counter, attribute)->offset;

	return sysfs_emit(text, "%llu\n", *(u64 *)((char *)&counters + offset));
}

#define COUNTER(field)                                                                           \
	static struct counter field##_counter = {                                                \
		.attribute = { .attr = { .name = #field, .mode = 0444 }, .show = show_counter }, \
		.offset = offsetof(struct dmaring_counters, field),                              \
	}

COUNTER(runs);
COUNTER(laps);
COUNTER(overflows);
COUNTER(errors);
COUNTER(delivered_bytes);
COUNTER(lost_bytes);
COUNTER(inexact_gaps);

static struct attribute *statistics[] = {
	&runs_counter.attribute.attr,
	&laps_counter.attribute.attr,
	&overflows_counter.attribute.attr,
	&errors_counter.attribute.attr,
	&delivered_bytes_counter.attribute.attr,
	&lost_bytes_counter.attribute.attr,
	&inexact_gaps_counter.attribute.attr,
	NULL,
};

static const struct attribute_group statistics_group = {
	.name = "statistics",
	.attrs = statistics,
};

const struct attribute_group *dmaring_groups[] = { &statistics_group, NULL };
