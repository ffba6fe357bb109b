// SPDX-License-Identifier: GPL-2.0
/* The FPGA's side of a stream. All but the FIFO's port is optional; see docs/abi.md. */
#include <linux/bitfield.h>
#include <linux/delay.h>
#include <linux/gpio/consumer.h>
#include <linux/io.h>
#include <linux/irq.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/property.h>

#include "dmaring.h"

/* The reference core. Its counters have 64 bits, low word first. */
#define CORE_ID 0x00
#define CORE_ID_VALUE 0x31524d44
#define CORE_CONTROL 0x04
#define CORE_CONTROL_ENABLE BIT(0)
#define CORE_CONTROL_RESET BIT(1)
#define CORE_CONTROL_FLUSH BIT(2)
#define CORE_CONTROL_REQUEST_SIZE GENMASK(12, 8)
#define CORE_STATUS 0x08
#define CORE_STATUS_GAP BIT(0)
#define CORE_STATUS_BUSY BIT(1)
#define CORE_STATUS_UNDERFLOW BIT(2)
#define CORE_GAP_ACK 0x0c
#define CORE_GAP_AT 0x10
#define CORE_GAP_BYTES 0x18
#define CORE_ACCEPTED 0x20
#define CORE_DRAINED 0x28
#define CORE_BYTES 0x30

#define RESET_PULSE_US 100

static u64 core_counter(struct dmaring_fpga *fpga, unsigned int offset)
{
	u32 high = readl(fpga->core + offset + 4);
	u32 low = readl(fpga->core + offset);
	u32 high_after = readl(fpga->core + offset + 4);

	if (high_after != high)
		low = readl(fpga->core + offset);
	return (u64)high_after << 32 | low;
}

/* The second half of a look, once the provider has been asked. */
void dmaring_fpga_finish_look(struct dmaring_fpga *fpga, struct dmaring_look *look)
{
	if (fpga->core) {
		s32 level_bytes;
		u32 status;

		look->drained = core_counter(fpga, CORE_DRAINED);
		level_bytes = readl(fpga->core + CORE_ACCEPTED) - lower_32_bits(look->drained);
		status = readl(fpga->core + CORE_STATUS);
		look->holds_burst = level_bytes >= (s64)fpga->burst_bytes;
		look->has_gap = status & CORE_STATUS_GAP;
		/* The core of 0.1.0 has no such bit, and shows it only until more comes in. */
		look->underflowed = (status & CORE_STATUS_UNDERFLOW) || level_bytes < 0;
	}
	look->ended_ns = ktime_get_ns();
}

/* Empties a full latch. The core lets no byte past a gap before that gap is in the latch. */
void dmaring_core_take_gap(struct dmaring_fpga *fpga, u64 *mark, u64 *bytes)
{
	*mark = core_counter(fpga, CORE_GAP_AT);
	*bytes = core_counter(fpga, CORE_GAP_BYTES);
	writel(1, fpga->core + CORE_GAP_ACK);
}

static void core_control(struct dmaring_fpga *fpga, u32 bits)
{
	if (fpga->piece_bytes)
		bits |= FIELD_PREP(CORE_CONTROL_REQUEST_SIZE, ilog2(fpga->piece_bytes));
	writel(bits, fpga->core + CORE_CONTROL);
}

/* True once a disabled core has finished its frame, and all its gaps have been taken. */
bool dmaring_core_finished(struct dmaring_fpga *fpga, u64 *accepted_bytes)
{
	if (readl(fpga->core + CORE_STATUS) & (CORE_STATUS_BUSY | CORE_STATUS_GAP))
		return false;
	*accepted_bytes = core_counter(fpga, CORE_ACCEPTED);
	return true;
}

/* Has the core pad its last burst, so that the engine fetches it. */
void dmaring_core_flush(struct dmaring_fpga *fpga)
{
	core_control(fpga, CORE_CONTROL_FLUSH);
}

/* Whether the counter or flag has seen an overflow since the last call. */
bool dmaring_fpga_overflowed(struct dmaring_fpga *fpga)
{
	u32 value, before = fpga->overflow_count;

	if (!fpga->overflow)
		return false;
	value = readl(fpga->overflow) & fpga->overflow_mask;
	if (!fpga->overflow_is_flag) {
		fpga->overflow_count = value;
		return value != before;
	}
	if (value) {
		writel(value, fpga->overflow);
		/* The write must arrive before the caller decides how far to distrust the data. */
		readl(fpga->overflow);
	}
	return value;
}

void dmaring_fpga_set_enable(struct dmaring_fpga *fpga, bool enable)
{
	if (fpga->core)
		core_control(fpga, enable ? CORE_CONTROL_ENABLE : 0);
	gpiod_set_value_cansleep(fpga->enable, enable);
}

void dmaring_fpga_reset(struct dmaring_fpga *fpga)
{
	if (fpga->reset) {
		gpiod_set_value_cansleep(fpga->reset, 1);
		usleep_range(RESET_PULSE_US, 2 * RESET_PULSE_US);
		gpiod_set_value_cansleep(fpga->reset, 0);
		usleep_range(RESET_PULSE_US, 2 * RESET_PULSE_US);
	}
	if (fpga->core) {
		core_control(fpga, CORE_CONTROL_RESET);
		/* The old request must be gone before the engine listens. */
		readl(fpga->core + CORE_STATUS);
	}
	dmaring_fpga_overflowed(fpga);
}

/* The most that the engine can have fetched in this time: a full FIFO, and what came since. */
u64 dmaring_fpga_most_bytes(const struct dmaring_fpga *fpga, u64 elapsed_ns)
{
	return fpga->fifo_bytes + mul_u64_u32_div(elapsed_ns, fpga->peak_bytes_per_s, NSEC_PER_SEC);
}

u32 dmaring_fpga_features(const struct dmaring_fpga *fpga)
{
	if (fpga->core)
		return DMARING_FEATURE_ENABLE | DMARING_FEATURE_RESET | DMARING_FEATURE_OVERFLOW |
		       DMARING_FEATURE_EXACT;
	return (fpga->enable ? DMARING_FEATURE_ENABLE : 0) |
	       (fpga->reset || fpga->starts_empty ? DMARING_FEATURE_RESET : 0) |
	       (fpga->overflow ? DMARING_FEATURE_OVERFLOW : 0);
}

static int read_required(struct device *dev, const char *name, u32 *value)
{
	if (device_property_read_u32(dev, name, value) || !*value)
		return dev_err_probe(dev, -EINVAL, "the device tree must give %s\n", name);
	return 0;
}

static int probe_port(struct dmaring_fpga *fpga, struct platform_device *pdev)
{
	struct resource *port = platform_get_resource_byname(pdev, IORESOURCE_MEM, "fifo");
	struct device *dev = &pdev->dev;

	/* Whether the provider can do without one is for provider.c to say. */
	if (port) {
		if (!devm_request_mem_region(dev, port->start, resource_size(port), dev_name(dev)))
			return dev_err_probe(dev, -EBUSY, "another driver has the FIFO at %pR\n",
					     port);
		fpga->port = port->start;
		fpga->window_bytes = min_t(resource_size_t, resource_size(port), U32_MAX);
	}

	if (read_required(dev, "dmaring,burst-bytes", &fpga->burst_bytes) ||
	    read_required(dev, "dmaring,fifo-bytes", &fpga->fifo_bytes) ||
	    read_required(dev, "dmaring,peak-bytes-per-second", &fpga->peak_bytes_per_s))
		return -EINVAL;

	fpga->port_bytes = 4;
	device_property_read_u32(dev, "reg-io-width", &fpga->port_bytes);
	if (!is_power_of_2(fpga->port_bytes) || fpga->port_bytes > 8 ||
	    fpga->burst_bytes % fpga->port_bytes || fpga->burst_bytes > fpga->fifo_bytes)
		return dev_err_probe(
			dev, -EINVAL,
			"a burst must be whole words of 1, 2, 4 or 8 bytes, and fit the FIFO\n");

	if (device_property_present(dev, "dmaring,packet-bytes") &&
	    (device_property_read_u32(dev, "dmaring,packet-bytes", &fpga->packet_bytes) ||
	     !fpga->packet_bytes || fpga->packet_bytes % fpga->burst_bytes))
		return dev_err_probe(
			dev, -EINVAL,
			"dmaring,packet-bytes must be a multiple of dmaring,burst-bytes\n");
	return 0;
}

/* NULL if the device tree does not name such registers. */
static void __iomem *map_optional(struct platform_device *pdev, const char *name, size_t bytes)
{
	struct resource *registers = platform_get_resource_byname(pdev, IORESOURCE_MEM, name);

	if (!registers)
		return NULL;
	if (resource_size(registers) < bytes) {
		dev_err(&pdev->dev, "reg \"%s\" must have %zu bytes\n", name, bytes);
		return IOMEM_ERR_PTR(-EINVAL);
	}
	return devm_ioremap_resource(&pdev->dev, registers);
}

static int probe_core(struct dmaring_fpga *fpga, struct platform_device *pdev)
{
	u32 id;

	fpga->core = map_optional(pdev, "core", CORE_BYTES);
	if (IS_ERR_OR_NULL(fpga->core))
		return PTR_ERR_OR_ZERO(fpga->core);
	id = readl(fpga->core + CORE_ID);
	if (id != CORE_ID_VALUE)
		return dev_err_probe(
			&pdev->dev, -ENODEV,
			"the core's ID is %#x, not %#x: check the bitstream and the bus timings\n",
			id, CORE_ID_VALUE);
	core_control(fpga, 0);
	return 0;
}

static int probe_overflow(struct dmaring_fpga *fpga, struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;
	const char *type = "";

	fpga->overflow = map_optional(pdev, "overflow", sizeof(u32));
	if (IS_ERR_OR_NULL(fpga->overflow))
		return PTR_ERR_OR_ZERO(fpga->overflow);
	if (fpga->core)
		return dev_err_probe(dev, -EINVAL, "give reg \"core\" or \"overflow\", not both\n");

	fpga->overflow_mask = U32_MAX;
	device_property_read_u32(dev, "dmaring,overflow-mask", &fpga->overflow_mask);
	device_property_read_string(dev, "dmaring,overflow-type", &type);
	fpga->overflow_is_flag = !strcmp(type, "flag");
	if (!fpga->overflow_mask || (!fpga->overflow_is_flag && strcmp(type, "counter")))
		return dev_err_probe(
			dev, -EINVAL,
			"dmaring,overflow-type must be \"counter\" or \"flag\", under a mask that is not 0\n");
	return 0;
}

static int probe_interrupt(struct dmaring_fpga *fpga, struct platform_device *pdev)
{
	int irq = platform_get_irq_optional(pdev, 0);

	if (irq < 0)
		return irq == -ENXIO ? 0 : dev_err_probe(&pdev->dev, irq, "no interrupt\n");
	/* A FIFO that holds two bursts makes one edge, and would never be emptied. */
	if (irq_get_trigger_type(irq) & IRQ_TYPE_EDGE_BOTH)
		return dev_err_probe(&pdev->dev, -EINVAL,
				     "the interrupt must be level-triggered\n");
	fpga->irq = irq;
	return 0;
}

int dmaring_fpga_probe(struct dmaring_fpga *fpga, struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;
	int ret;

	fpga->enable = devm_gpiod_get_optional(dev, "enable", GPIOD_OUT_LOW);
	if (IS_ERR(fpga->enable))
		return dev_err_probe(dev, PTR_ERR(fpga->enable), "no enable line\n");
	fpga->reset = devm_gpiod_get_optional(dev, "reset", GPIOD_OUT_LOW);
	if (IS_ERR(fpga->reset))
		return dev_err_probe(dev, PTR_ERR(fpga->reset), "no reset line\n");

	ret = probe_port(fpga, pdev) ?: probe_core(fpga, pdev);
	if (ret)
		return ret;
	fpga->starts_empty = fpga->core || (fpga->reset && fpga->enable) ||
			     device_property_read_bool(dev, "dmaring,starts-empty");
	return probe_overflow(fpga, pdev) ?: probe_interrupt(fpga, pdev);
}
