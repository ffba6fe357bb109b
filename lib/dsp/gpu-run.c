// SPDX-License-Identifier: MIT
/* Queues a job's copies and kernels. gpu.h says how they overlap. */
#include "core/format.h"
#include "core/util.h"
#include "cuda/params.h"
#include "dsp/gpu.h"

struct batch {
	struct gpu *gpu;
	const struct job *job;
	struct stage *stage;
	size_t first, count; /* of the job's outputs */
	struct batch_params params;
	int ret; /* the first failure, after which nothing more is queued */
};

#define queue(batch, name, ...) \
	((batch)->ret =         \
		 (batch)->ret ? (batch)->ret : cuda_call((batch)->gpu->cuda, name, __VA_ARGS__))

/* On the device, samples keep the host's layout, with planes of @frames. */
static struct batch_samples place(const struct dmaring_stream *stream, const struct view *view,
				  cuda_address data, size_t frames)
{
	return (struct batch_samples){
		.data = data,
		.frame_stride = view->frame_stride,
		.channel_stride = view->planar ? frames * view->frame_stride : view->channel_stride,
		.word_bytes = format_word_bytes(stream->format),
		.parts = format_parts(stream->format),
	};
}

static struct batch_params job_params(const struct gpu *gpu, const struct job *job,
				      unsigned int slot)
{
	const struct plan *plan = gpu->engine.plan;
	struct field field = stream_field(&plan->in);

	return (struct batch_params){
		.select = gpu->select,
		.offsets = job->offsets ? gpu->slots[slot].offsets : 0,
		.non_finite = gpu->slots[slot].non_finite,
		.is_float = !!(plan->in.format & DMARING_FORMAT_FLOAT),
		.big_endian = !!(plan->in.format & DMARING_FORMAT_BIG_ENDIAN),
		.left = field.left,
		.mask = field.mask,
		.flip = field.flip,
		.channels = plan->out.channels,
		.lanes = plan->lanes,
		.segment_outputs = plan->segment_outputs,
		.decimation = plan->decimation,
		.reach = plan->reach,
		.lead = plan->lead,
		.fft_size = plan->fft_size,
		.fold = plan->fold,
		.rows = gpu->rows,
		.folded = gpu->folded,
		.spectrum = gpu->spectrum,
		.phase_step = plan->output_phase_step,
		.tunes = plan->tunes,
		.offset_gain = { creal(plan->offset_gain), cimag(plan->offset_gain) },
	};
}

static void upload(struct batch *batch)
{
	const struct plan *plan = batch->gpu->engine.plan;
	const struct job *job = batch->job;
	struct batch_params *params = &batch->params;
	struct range needed = job_needs(plan, job, batch->first, batch->count);
	struct range head = range_meet(needed, job_head(job)),
		     body = range_meet(needed, job_body(job));
	cuda_stream stream = batch->gpu->upload;

	params->head = batch->stage->head;
	params->head_from = head.from - needed.from;
	params->head_to = head.to - needed.from;
	params->body = place(&plan->in, &job->body, batch->stage->in, range_length(body));
	params->body_from = body.from - needed.from;
	params->body_to = body.to - needed.from;

	queue(batch, cuStreamWaitEvent, stream, batch->stage->computed, 0);
	if (range_length(head))
		queue(batch, cuMemcpyHtoDAsync, params->head,
		      job->head + head.from * plan->head_words,
		      range_length(head) * plan->head_words * sizeof(double), stream);
	for (size_t i = 0; range_length(body) && i < (job->body.planar ? plan->out.channels : 1);
	     i++) {
		size_t plane = job->body.planar ? plan->select[i] : 0;

		queue(batch, cuMemcpyHtoDAsync,
		      params->body.data + plane * params->body.channel_stride,
		      view_at(&job->body, body.from - job->head_frames, plane),
		      range_length(body) * job->body.frame_stride, stream);
	}
	queue(batch, cuEventRecord, batch->stage->uploaded, stream);
}

static void launch(struct batch *batch, cuda_function kernel, size_t points, size_t rows)
{
	queue(batch, cuLaunchKernel, kernel, div_up(points, BATCH_BLOCK_THREADS), rows, 1,
	      BATCH_BLOCK_THREADS, 1, 1, 0, batch->gpu->compute, (void *[]){ &batch->params },
	      NULL);
}

/* A plan always transforms all its rows. Those beyond the batch hold leftovers that nobody reads.
 */
static void transform(struct batch *batch, int fft_plan, cuda_address rows, int direction)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): cuFFT takes device addresses as pointers */
	struct float2 *data = (struct float2 *)(uintptr_t)rows;

	if (!batch->ret && plan_transforms(batch->gpu->engine.plan))
		batch->ret =
			cufft_call(batch->gpu->cuda, cufftExecC2C, fft_plan, data, data, direction);
}

static void compute(struct batch *batch)
{
	struct gpu *gpu = batch->gpu;
	const struct plan *plan = gpu->engine.plan;
	struct batch_params *params = &batch->params;
	size_t rows = div_up(batch->count, plan_row_outputs(plan)) * plan->out.channels;

	params->out = place(&plan->out, &batch->job->out, batch->stage->out, batch->count);
	params->outputs = batch->count;
	params->phase = batch->job->phase + batch->first * plan->output_phase_step;

	queue(batch, cuStreamWaitEvent, gpu->compute, batch->stage->uploaded, 0);
	queue(batch, cuStreamWaitEvent, gpu->compute, batch->stage->downloaded, 0);
	for (params->first_row = 0; params->first_row < rows; params->first_row += gpu->fft_rows) {
		size_t count = min_u64(gpu->fft_rows, rows - params->first_row);

		launch(batch, gpu->unpack, plan->fft_size, count);
		transform(batch, gpu->plans[0], gpu->rows, FFT_FORWARD);
		launch(batch, gpu->multiply, plan->fft_size / plan->fold, count);
		transform(batch, gpu->plans[1], gpu->folded, FFT_INVERSE);
		launch(batch, gpu->pack, plan_row_outputs(plan), count);
	}
	queue(batch, cuEventRecord, batch->stage->computed, gpu->compute);
}

static void download(struct batch *batch)
{
	const struct view *out = &batch->job->out;
	const struct batch_params *params = &batch->params;
	cuda_stream stream = batch->gpu->download;

	queue(batch, cuStreamWaitEvent, stream, batch->stage->computed, 0);
	for (size_t plane = 0; plane < (out->planar ? params->channels : 1); plane++)
		queue(batch, cuMemcpyDtoHAsync, view_at(out, batch->first, plane),
		      params->out.data + plane * params->out.channel_stride,
		      batch->count * out->frame_stride, stream);
	queue(batch, cuEventRecord, batch->stage->downloaded, stream);
}

int dmaring_gpu_queue(struct gpu *gpu, const struct job *job, unsigned int slot)
{
	struct batch batch = { .gpu = gpu, .job = job, .params = job_params(gpu, job, slot) };
	const struct batch_params *params = &batch.params;

	if (job->offsets)
		queue(&batch, cuMemcpyHtoDAsync, params->offsets, job->offsets,
		      gpu->engine.plan->head_words * sizeof(double), gpu->upload);
	if (params->is_float)
		queue(&batch, cuMemsetD32Async, params->non_finite, 0, 1, gpu->compute);
	for (; !batch.ret && batch.first < job->out.frames; batch.first += batch.count) {
		batch.count = min_u64(gpu->batch_outputs, job->out.frames - batch.first);
		batch.stage = &gpu->stages[gpu->next_stage];
		gpu->next_stage = (gpu->next_stage + 1) % GPU_STAGES;
		upload(&batch);
		compute(&batch);
		download(&batch);
	}
	if (params->is_float)
		queue(&batch, cuMemcpyDtoHAsync, &gpu->non_finite[slot], params->non_finite,
		      sizeof(uint32_t), gpu->download);
	queue(&batch, cuEventRecord, gpu->slots[slot].done, gpu->download);
	return batch.ret;
}
