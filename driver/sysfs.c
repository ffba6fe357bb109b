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

#define COUNTER(name)                                                                      \
	static ssize_t name##_show(struct device *dev, struct device_attribute *attribute, \
				   char *text)                                             \
	{                                                                                  \
		return sysfs_emit(text, "%llu\n", counters_of(dev).name);                  \
	}                                                                                  \
	static DEVICE_ATTR_RO(name)

COUNTER(runs);
COUNTER(laps);
COUNTER(overflows);
COUNTER(errors);
COUNTER(delivered_bytes);
COUNTER(lost_bytes);
COUNTER(inexact_gaps);

static struct attribute *statistics[] = {
	&dev_attr_runs.attr,
	&dev_attr_laps.attr,
	&dev_attr_overflows.attr,
	&dev_attr_errors.attr,
	&dev_attr_delivered_bytes.attr,
	&dev_attr_lost_bytes.attr,
	&dev_attr_inexact_gaps.attr,
	NULL,
};

static const struct attribute_group statistics_group = {
	.name = "statistics",
	.attrs = statistics,
};

const struct attribute_group *dmaring_groups[] = { &statistics_group, NULL };
