// SPDX-License-Identifier: MIT
/*
 * The static command has no FFTW, libzmq, libsodium or libsndfile. It links this in place of
 * libdmaring-dsp, pipeline/fir.c, sigmf/checksum.c, net/ and wav/. Every open is refused, so the
 * rest of each is never called.
 */
#include "dsp/taps/taps.h"
#include "io/pipeline/stage.h"
#include "io/sigmf/sigmf.h"
#include "io/sink/file.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define refuse_file(name, what, remedy) \
	dmaring_fail(ENOSYS, "%s: this static build has no " what ". " remedy, name)

static int refuse_filter(void)
{
	return dmaring_fail(
		ENOSYS,
		"this static build has no filter. Record with no filter option, and filter with the full dmaring");
}

int dmaring_taps_design(struct dmaring_taps *taps, const struct dmaring_design *design)
{
	return refuse_filter();
}

int dmaring_taps_load_as(struct dmaring_taps *taps, const char *path, const char *format,
			 double rate_hz)
{
	return refuse_filter();
}

int dmaring_taps_load_channels(struct dmaring_taps *taps, const char *path, const char *format,
			       double rate_hz)
{
	return refuse_filter();
}

int dmaring_cascade_design(const struct dmaring_cascade **cascade,
			   const struct dmaring_stream *input,
			   const struct dmaring_filter_config *config)
{
	return refuse_filter();
}

void dmaring_cascade_free(const struct dmaring_cascade *cascade)
{
}

void dmaring_taps_free(struct dmaring_taps *taps)
{
}

double *dmaring_taps_power(const struct dmaring_taps *taps, size_t bins)
{
	return NULL;
}

int dmaring_gpu_count(void)
{
	return 0;
}

int dmaring_gpu_info(unsigned int index, struct dmaring_gpu_info *info)
{
	return refuse_filter();
}

int dmaring_filter_open(struct dmaring_filter **filter, const struct dmaring_stream *input,
			const struct dmaring_filter_config *config,
			const struct dmaring_engine_config *engine)
{
	return refuse_filter();
}

const struct dmaring_filter_info *dmaring_filter_info(const struct dmaring_filter *filter)
{
	abort();
}

void dmaring_filter_close(struct dmaring_filter *filter)
{
}

static int fir_open(void **state, const struct dmaring_stream *input,
		    const struct dmaring_filter_config *configs, size_t count,
		    const struct dmaring_engine_config *engine)
{
	return refuse_filter();
}

const struct stage_ops dmaring_fir_stage = { .open = fir_open };

int dmaring_sigmf_expect_checksum(struct dmaring_backend *backend, const struct sigmf_map *map,
				  const char *sha512)
{
	add_remark(
		backend->metadata_warning,
		"this static build does not check core:sha512. Use sha512sum, or the full dmaring");
	return 0;
}

static int refuse_network(const char *name)
{
	return refuse_file(name, "network", "Use - and a pipe through ssh, or the full dmaring");
}

int dmaring_receiver_open(struct dmaring_backend **backend, const char *name,
			  const struct dmaring_source_config *config)
{
	return refuse_network(name);
}

static int network_prepare(struct dmaring_sink *sink, const struct dmaring_sink_config *config)
{
	return refuse_network(sink->name);
}

const struct sink_kind dmaring_network_sink = { .prepare = network_prepare };

void dmaring_link_status(const struct dmaring_link *link, struct dmaring_link_status *status)
{
	abort();
}

int dmaring_wav_open(struct dmaring_backend **backend, const char *path,
		     const struct dmaring_source_config *config)
{
	return refuse_file(path, "WAV", "Give --format if it is raw, or use SigMF");
}

uint32_t dmaring_wav_nearest_format(uint32_t format)
{
	return format;
}

static int wav_prepare(struct dmaring_sink *sink, const struct dmaring_sink_config *config)
{
	return refuse_file(sink->name, "WAV",
			   "Use SigMF or a raw file, which the full dmaring converts");
}

const struct file_ops dmaring_wav_file = { .prepare = wav_prepare };
