// SPDX-License-Identifier: MIT
/* Sends tables to the card, through gpu->table: most at the start, and spectra as taps change. */
#include "dsp/gpu/state.h"

#include "dsp/gpu/spectra.h"
#include "dsp/gpu/stage.h"

#include <string.h>

static int send_twiddles(struct gpu *gpu, const struct kernel_plan *kplan, cuda_address to,
			 size_t bytes,
			 void (*make)(const struct kernel_plan *kplan, float *twiddles))
{
	int ret = to ? dmaring_gpu_table_wait(gpu) : 0;

	if (ret || !to)
		return ret;
	make(kplan, gpu->table);
	return dmaring_gpu_table_send(gpu, to, bytes);
}

static int send_words(struct gpu *gpu, cuda_address to, const uint32_t *words, size_t count)
{
	int ret = dmaring_gpu_table_wait(gpu);

	if (ret)
		return ret;
	memcpy(gpu->table, words, count * sizeof(*words));
	return dmaring_gpu_table_send(gpu, to, count * sizeof(*words));
}

static int send_stage_table(struct gpu *gpu, const struct kernel_plan *kplan)
{
	int ret;

	if (!kplan->ops || !kplan->table_bytes)
		return 0;
	ret = dmaring_gpu_table_wait(gpu);
	if (!ret)
		ret = kplan->ops->make_table(kplan, gpu->table);
	return ret ? ret :
		     dmaring_gpu_table_send(gpu, gpu->outputs[kplan->output->number].spectrum,
					    kplan->table_bytes);
}

static int clear_flags(void *argument)
{
	const struct gpu *gpu = argument;

	return cuda_call(cuMemsetD8Async, gpu->non_finite, 0, gpu->non_finite_bytes, gpu->compute);
}

int dmaring_gpu_tables_send(struct gpu *gpu)
{
	int ret = gpu_run(gpu, clear_flags, gpu);

	for (const struct kernel_plan *kplan = gpu->kplans;
	     !ret && kplan < gpu->kplans + gpu->kplan_count; kplan++) {
		ret = send_words(gpu, kplan->select, kplan->output->select, kplan->output->inputs);
		if (!ret)
			ret = send_stage_table(gpu, kplan);
		if (!ret && kplan == first_of_shared_size(gpu, kplan))
			ret = send_twiddles(gpu, kplan, kplan->shared_twiddles,
					    SHARED_TWIDDLE_BYTES, dmaring_kplan_shared_twiddles);
		if (!ret)
			ret = send_twiddles(gpu, kplan, kplan->column_twiddles,
					    COLUMN_TWIDDLE_BYTES, dmaring_kplan_column_twiddles);
	}
	return ret;
}

static int make_set(const struct kernel_plan *kplan, const struct response *response, size_t set,
		    char *to, size_t set_bytes)
{
	double complex gain = 0;

	for (size_t k = 0; k <= response->order; k++)
		gain += response->tuned[set * (response->order + 1) + k];
	if (set_bytes)
		memcpy(to + set_bytes - sizeof(gain), &gain, sizeof(gain));
	return dmaring_kplan_spectrum(kplan, response, set, (float *)to);
}

int dmaring_gpu_spectra_send(struct gpu *gpu, const struct kernel_plan *kplan,
			     const struct plan_output *member, const struct response *response)
{
	struct gpu_output *output = &gpu->outputs[member->number];
	size_t set_bytes = kplan_set_bytes(kplan, member), sets = set_bytes ? response->sets : 1;
	size_t each = set_bytes ? set_bytes : kplan_table_bytes(kplan), count;
	int ret = 0;

	if (output->serial == response->serial || !each)
		return 0;
	output->serial = response->serial;
	for (size_t first = 0; !ret && first < sets; first += count) {
		count = min_u64(sets - first, gpu->table_bytes / each);
		ret = dmaring_gpu_table_wait(gpu);
		for (size_t i = 0; !ret && i < count; i++)
			ret = make_set(kplan, response, first + i, (char *)gpu->table + i * each,
				       set_bytes);
		if (!ret)
			ret = dmaring_gpu_table_send(gpu, output->spectrum + first * each,
						     count * each);
	}
	return ret;
}
