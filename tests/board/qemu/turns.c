// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Under -icount one thread runs the CPUs in order, each until the next timer is due. The first uses
 * all that time up, so the second gets to run only when the first sleeps or spins, and they never
 * race. Here a timer cuts the time in which both are awake into turns of random length, which can
 * end at any instruction, and gives every other turn to the second.
 */
#include "qemu/osdep.h"

#include "cpu.h"
#include "hw/irq.h"
#include "qemu/timer.h"

#include "turns.h"

/* In instructions. Short turns split a critical section, and a long one holds a system call. */
#define FEWEST_TURN_BITS 6
#define MOST_TURN_BITS 16

static QEMUTimer *timer;
static GRand *lengths;

static void start_turn(void)
{
	int bits = g_rand_int_range(lengths, FEWEST_TURN_BITS, MOST_TURN_BITS + 1);

	timer_mod(timer,
		  qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + g_rand_int_range(lengths, 1, 1 << bits));
}

static void end_turn(void *opaque)
{
	static bool second_is_next;
	CPUState *cpu;

	CPU_FOREACH(cpu)
	{
		if (cpu->halted && !cpu_has_work(cpu))
			return;
	}
	/*
	 * The first CPU acts as on a YIELD instruction, unless it has an exception to take. The
	 * last such request may be left over, if the second ran without it.
	 */
	second_is_next = !second_is_next;
	if (first_cpu->exception_index < 0 || first_cpu->exception_index == EXCP_YIELD)
		first_cpu->exception_index = second_is_next ? EXCP_YIELD : -1;
	start_turn();
}

/* Only an interrupt wakes a CPU, so an idle board needs no timer. */
static void on_interrupt(void *interrupt, int line, int level)
{
	qemu_set_irq(interrupt, level);
	if (level && !timer_pending(timer))
		start_turn();
}

qemu_irq turns_watch(qemu_irq interrupt)
{
	if (!timer) {
		timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, end_turn, NULL);
		lengths = g_rand_new_with_seed(1);
	}
	return qemu_allocate_irq(on_interrupt, interrupt, 0);
}
