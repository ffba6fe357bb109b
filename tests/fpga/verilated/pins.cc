// SPDX-License-Identifier: MIT
// Drives the pins of the Verilated core, as a converter and a GPMC do. See verilated-core.h.
#include <algorithm>
#include <vector>

#include "Vtop.h"
#include "verilated-core.h"

namespace
{
// A little under 100 MHz, so that it drifts through every phase of the bus.
constexpr uint64_t CLK_PS = 10006;
// Each edge can bring a frame: this is just over the least spacing that docs/fpga.md allows.
constexpr uint64_t SAMPLE_CLK_PS = 31002;
constexpr uint64_t SETTLE_PS = 16 * CLK_PS;
// Through the FPGA's pads and back. The GPMC samples what the core drove this much earlier.
constexpr uint32_t PADS_PS = 15000;

struct step {
	uint32_t at_ps; // from the start of the cycle
	void (*act)();
};

Vtop *top;
uint64_t now_ps, clk_edge_ps, sample_clk_edge_ps;
bool request_fell;
std::vector<step> read_cycle, write_cycle;
uint16_t bus_data;

// Runs to the next edge of either clock, or to the limit.
void advance(uint64_t limit_ps)
{
	bool requested = top->request;

	now_ps = std::min({ limit_ps, clk_edge_ps, sample_clk_edge_ps });
	if (now_ps == clk_edge_ps) {
		top->clk ^= 1;
		clk_edge_ps += CLK_PS / 2;
	}
	if (now_ps == sample_clk_edge_ps) {
		top->sample_clk ^= 1;
		sample_clk_edge_ps += SAMPLE_CLK_PS / 2;
	}
	top->eval();
	request_fell |= requested && !top->request;
}

void run_until(uint64_t end_ps)
{
	while (now_ps < end_ps)
		advance(end_ps);
}

void settle()
{
	run_until(now_ps + SETTLE_PS);
}

bool send(uint32_t word)
{
	bool ready;

	while (top->sample_clk)
		advance(UINT64_MAX);
	top->sample_frame = word;
	top->sample_valid = 1;
	ready = top->sample_ready;
	while (!top->sample_clk)
		advance(UINT64_MAX);
	top->sample_frame = ~word;
	top->sample_valid = 0;
	return ready;
}

void run_cycle(const std::vector<step> &cycle, uint32_t address)
{
	uint64_t start_ps = now_ps;

	top->gpmc_lines = address / 2;
	top->gpmc_drives = 1;
	for (const step &next : cycle) {
		run_until(start_ps + next.at_ps);
		next.act();
	}
}

uint16_t read_half(uint32_t address)
{
	run_cycle(read_cycle, address);
	return bus_data;
}

void write_half(uint32_t address, uint16_t data)
{
	bus_data = data;
	run_cycle(write_cycle, address);
}

std::vector<step> in_order(std::vector<step> steps)
{
	std::stable_sort(steps.begin(), steps.end(),
			 [](const step &a, const step &b) { return a.at_ps < b.at_ps; });
	return steps;
}

void power_on(uint32_t (*timing_ps)(const char *name))
{
	read_cycle = in_order({
		{ timing_ps("cs-on"), [] { top->cs_n = 0; } },
		{ timing_ps("adv-on"), [] { top->adv_n = 0; } },
		{ timing_ps("adv-rd-off"), [] { top->adv_n = 1; } },
		{ timing_ps("oe-on"), [] { top->oe_n = top->gpmc_drives = 0; } },
		{ std::max(timing_ps("access"), PADS_PS) - PADS_PS, [] { bus_data = top->lines; } },
		{ timing_ps("oe-off"), [] { top->oe_n = 1; } },
		{ timing_ps("cs-rd-off"), [] { top->cs_n = 1; } },
		{ timing_ps("rd-cycle"), [] {} },
	});
	write_cycle = in_order({
		{ timing_ps("cs-on"), [] { top->cs_n = 0; } },
		{ timing_ps("adv-on"), [] { top->adv_n = 0; } },
		{ timing_ps("adv-wr-off"), [] { top->adv_n = 1; } },
		{ timing_ps("wr-data-mux-bus"), [] { top->gpmc_lines = bus_data; } },
		{ timing_ps("we-on"), [] { top->we_n = 0; } },
		{ timing_ps("we-off"), [] { top->we_n = 1; } },
		{ timing_ps("cs-wr-off"), [] { top->cs_n = 1; } },
		{ timing_ps("wr-cycle"), [] { top->gpmc_drives = 0; } },
	});

	// Registers start with arbitrary bits, the same each time.
	Verilated::randReset(2);
	Verilated::randSeed(1);
	top = new Vtop;
	top->cs_n = top->adv_n = top->oe_n = top->we_n = top->reset = 1;
	top->clk = top->sample_clk = top->sample_valid = top->gpmc_drives = 0;
	settle();
	top->reset = 0;
	settle();
}

bool request(bool *fell)
{
	*fell = request_fell;
	request_fell = false;
	return top->request;
}

uint64_t accepted_bytes()
{
	return top->accepted_bytes;
}
} // namespace

extern "C" __attribute__((visibility("default"))) const struct verilated_core verilated_core = {
	power_on, send, settle, read_half, write_half, request, accepted_bytes,
};
