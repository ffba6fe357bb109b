// SPDX-License-Identifier: GPL-2.0
/* Configuring, starting and stopping a ring, and keeping its run up to date with the hardware. */
#include <linux/delay.h>
#include <linux/math64.h>
#include <linux/sizes.h>

#include "compat.h"
#include "dmaring.h"

#define MAX_RING_BYTES SZ_1G /* sums of offsets stay within 32 bits */
#define MIN_TIMER_NS (100 * NSEC_PER_USEC)
#define MAX_TIMER_NS (10 * NSEC_PER_MSEC)
#define LOOKS_PER_LAP 4
#define STOP_STEP_US 1000
#define STOP_STEPS 100

/* The engine cannot be found, so the verdict has to assume that it ran at full speed. */
static void assume_worst(struct dmaring *ring)
{
	u64 elapsed_ns = ktime_get_ns() - ring->located_ns;

	dmaring_run_may_reach(ring->run,
			      ring->run->engine + dmaring_fpga_most_bytes(&ring->fpga, elapsed_ns));
}

static void fail(struct dmaring *ring)
{
	ring->failed = true;
	schedule_work(&ring->failure_work);
}

/* The FPGA is asked after the engine, so that no hole before the engine's mark is unknown. */
static int observe(struct dmaring *ring)
{
	struct dmaring_fpga *fpga = &ring->fpga;
	struct dmaring_run *run = ring->run;
	u64 engine, later, mark, bytes;

	if (ring->pacing->locate(ring, &engine))
		return -EIO;

	if (fpga->core && dmaring_core_take_gap(fpga, &mark, &bytes)) {
		/* A gap in what has been handed out already means that the FPGA was reset. */
		if (mark < run->head)
			return -EIO;
		dmaring_run_drop(run, mark, bytes);
	}
	if (dmaring_fpga_overflowed(fpga)) {
		/* It happened after the last clean look, and at most a FIFO ahead of the engine. */
		if (ring->pacing->locate(ring, &later))
			return -EIO;
		engine = max(engine, later);
		dmaring_run_withhold(run, engine + run->geometry.lead_bytes + fpga->fifo_bytes,
				     DMARING_LOSS_FPGA);
	}
	dmaring_run_advance(run, engine, ktime_get_ns());
	return 0;
}

/* Needs the ring's lock. */
void dmaring_sample(struct dmaring *ring)
{
	if (!ring->running)
		return;
	if (!ring->failed && !ring->terminating && observe(ring))
		fail(ring);
	if (ring->failed || ring->terminating)
		assume_worst(ring);
	dmaring_readers_wake(ring);
}

/* From any context. */
void dmaring_notify(struct dmaring *ring, bool failed)
{
	unsigned long flags;

	spin_lock_irqsave(&ring->lock, flags);
	if (failed && ring->running)
		fail(ring);
	dmaring_sample(ring);
	spin_unlock_irqrestore(&ring->lock, flags);
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct dmaring *ring = container_of(timer, struct dmaring, timer);

	dmaring_notify(ring, false);
	hrtimer_forward_now(timer, ns_to_ktime(ring->timer_ns));
	return HRTIMER_RESTART;
}

static void on_failure(struct work_struct *work)
{
	struct dmaring *ring = container_of(work, struct dmaring, failure_work);

	mutex_lock(&ring->mutex);
	if (READ_ONCE(ring->failed))
		dmaring_stop(ring, -EIO);
	mutex_unlock(&ring->mutex);
}

void dmaring_control_init(struct dmaring *ring)
{
	mutex_init(&ring->mutex);
	spin_lock_init(&ring->lock);
	INIT_LIST_HEAD(&ring->readers);
	INIT_WORK(&ring->failure_work, on_failure);
	dmaring_timer_setup(&ring->timer, on_timer);
}

/* How often to look at the engine so that no lap goes unseen, or 0 if that is too often. */
static u64 timer_interval_ns(struct dmaring *ring, const struct dmaring_geometry *geometry)
{
	u32 step_bytes = geometry->ring_bytes - geometry->trail_bytes;
	u64 interval_ns;

	if (ring->fpga.core)
		return MAX_TIMER_NS;
	if (step_bytes <= ring->fpga.fifo_bytes)
		return 0;
	interval_ns = div64_u64((u64)(step_bytes - ring->fpga.fifo_bytes) * NSEC_PER_SEC,
				(u64)ring->fpga.peak_bytes_per_s * LOOKS_PER_LAP);
	return interval_ns < MIN_TIMER_NS ? 0 : min_t(u64, interval_ns, MAX_TIMER_NS);
}

static int fit_geometry(struct dmaring *ring, u64 ring_bytes, u64 period_bytes,
			struct dmaring_geometry *geometry)
{
	int ret;

	if (ring_bytes > MAX_RING_BYTES)
		return -E2BIG;
	if (period_bytes > ring_bytes)
		return -EINVAL;
	geometry->ring_bytes = ring_bytes;
	geometry->period_bytes = period_bytes;
	if (!PAGE_ALIGNED(geometry->ring_bytes) || geometry->ring_bytes % geometry->period_bytes ||
	    geometry->period_bytes % ring->fpga.burst_bytes)
		return -EINVAL;

	ret = ring->pacing->fit(ring, geometry);
	if (ret)
		return ret;
	if ((u64)geometry->trail_bytes + geometry->lead_bytes >= ring_bytes ||
	    !timer_interval_ns(ring, geometry))
		return -ERANGE;
	return 0;
}

static bool in_use(struct dmaring *ring)
{
	bool busy;

	spin_lock_irq(&ring->lock);
	busy = ring->running || dmaring_readers_busy(ring);
	spin_unlock_irq(&ring->lock);
	return busy || atomic_read(&ring->mappings);
}

int dmaring_configure(struct dmaring *ring, const struct dmaring_ioc_config *config)
{
	u32 memory = config->memory ?: ring->buffer.memory;
	struct dmaring_geometry geometry;
	struct dmaring_buffer buffer;
	bool same_buffer;
	int ret;

	if (memory != DMARING_MEM_COHERENT && memory != DMARING_MEM_CACHED)
		return -EINVAL;
	ret = fit_geometry(ring, config->ring_bytes ?: ring->geometry.ring_bytes,
			   config->period_bytes ?: ring->geometry.period_bytes, &geometry);
	if (ret)
		return ret;

	same_buffer = geometry.ring_bytes == ring->buffer.bytes && memory == ring->buffer.memory;
	if (same_buffer && geometry.period_bytes == ring->geometry.period_bytes)
		return 0;
	if (in_use(ring))
		return -EBUSY;

	/* The old ring goes last, so that a failure changes nothing. */
	if (!same_buffer) {
		ret = dmaring_buffer_alloc(&buffer, ring->dma_dev, geometry.ring_bytes, memory);
		if (ret)
			return ret;
		dmaring_buffer_free(&ring->buffer, ring->dma_dev);
		ring->buffer = buffer;
	}
	ring->geometry = geometry;
	ring->timer_ns = timer_interval_ns(ring, &geometry);
	return 0;
}

int dmaring_start(struct dmaring *ring)
{
	struct dmaring_run *last = ring->run, *run;
	int ret;

	if (ring->running)
		return 0;
	run = dmaring_run_create(last ? last->id + 1 : 1, &ring->geometry);
	if (!run)
		return -ENOMEM;
	if (!(dmaring_fpga_features(&ring->fpga) & DMARING_FEATURE_RESET))
		run->first_mark = ring->fpga.fifo_bytes;
	dmaring_fpga_reset(&ring->fpga);

	/* What readers have left of the last run is about to be overwritten. */
	spin_lock_irq(&ring->lock);
	if (last)
		dmaring_run_discard(last, last->head);
	ring->located_ns = ktime_get_ns();
	spin_unlock_irq(&ring->lock);

	ret = ring->pacing->start(ring);
	if (ret) {
		dmaring_run_put(run);
		return ret;
	}

	spin_lock_irq(&ring->lock);
	run->moved_ns = ring->located_ns;
	ring->run = run;
	ring->running = true;
	ring->failed = false;
	ring->terminating = false;
	dmaring_readers_admit(ring);
	spin_unlock_irq(&ring->lock);
	dmaring_run_put(last);

	hrtimer_start(&ring->timer, ns_to_ktime(ring->timer_ns), HRTIMER_MODE_REL);
	dmaring_fpga_set_enable(&ring->fpga, true);
	return 0;
}

/* Samples until @done, which is called under the ring's lock, holds. Gives up after a while. */
static bool sample_until(struct dmaring *ring, bool (*done)(struct dmaring *ring))
{
	bool failed, finished;
	int steps = STOP_STEPS;

	for (;;) {
		spin_lock_irq(&ring->lock);
		dmaring_sample(ring);
		failed = ring->failed;
		finished = done(ring);
		spin_unlock_irq(&ring->lock);
		if (finished || failed || !steps--)
			return finished;
		usleep_range(STOP_STEP_US, 2 * STOP_STEP_US);
	}
}

static bool core_finished(struct dmaring *ring)
{
	return dmaring_core_finished(&ring->fpga, &ring->run->last_mark);
}

static bool tail_arrived(struct dmaring *ring)
{
	return ring->run->head >= ring->run->last_mark;
}

static bool engine_settled(struct dmaring *ring)
{
	return ring->run->head >= min(ring->run->engine, ring->run->last_mark);
}

/* Gets what it can out of the FIFO. Returns true if the length of the stream is then known. */
static bool drain(struct dmaring *ring)
{
	struct dmaring_fpga *fpga = &ring->fpga;

	dmaring_fpga_set_enable(fpga, false);
	if (fpga->core) {
		if (!sample_until(ring, core_finished))
			return false;
		dmaring_core_flush(fpga);
		sample_until(ring, tail_arrived);
		return true;
	}
	if (!fpga->enable)
		return false;

	/* The engine may have stood still before, and be about to fetch one last burst. */
	fsleep(DMARING_SETTLE_NS / NSEC_PER_USEC);

	/* Less than a burst raises no request, so only bursts of one word leave nothing behind. */
	return sample_until(ring, engine_settled) && fpga->burst_bytes == fpga->port_bytes;
}

void dmaring_stop(struct dmaring *ring, int end_error)
{
	struct dmaring_run *run = ring->run;
	bool counted, halted;

	if (!ring->running)
		return;
	counted = drain(ring);
	halted = !ring->pacing->pause(ring) && sample_until(ring, engine_settled);
	hrtimer_cancel(&ring->timer);

	/* The residue of a terminated transfer means nothing, so readers must not ask for it. */
	spin_lock_irq(&ring->lock);
	ring->terminating = true;
	spin_unlock_irq(&ring->lock);
	ring->pacing->stop(ring);

	spin_lock_irq(&ring->lock);
	if (!halted || ring->failed)
		assume_worst(ring);
	if (ring->failed)
		end_error = -EIO;
	dmaring_run_end(run, counted && ring->fpga.core ? run->last_mark : run->head,
			!counted || ring->failed, end_error);
	ring->running = false;
	dmaring_readers_wake(ring);
	spin_unlock_irq(&ring->lock);

	ring->stays = false;
	if (end_error == -EIO)
		dev_err(ring->dev, "run %llu ends with a DMA error\n", run->id);
}
