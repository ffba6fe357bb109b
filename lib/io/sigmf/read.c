// SPDX-License-Identifier: MIT
/* Opens a SigMF recording: its metadata, what that says of the stream, and its data file. */
#include "core/format.h"
#include "core/remark.h"
#include "core/util.h"
#include "io/formats.h"
#include "io/sigmf/sigmf.h"

#include <math.h>

#define SHA512_DIGITS 128

/* The enum value that @key names, by @name_of. 0 if unknown, as from a later version. */
static uint32_t read_word(const json_t *object, const char *key, const char *(*name_of)(uint32_t))
{
	const char *word = json_string_value(json_object_get(object, key));

	for (uint32_t value = 1; word && name_of(value); value++) {
		if (!strcmp(word, name_of(value)))
			return value;
	}
	return 0;
}

static int read_rate_and_frequency(const char *path, const struct sigmf_metadata *metadata,
				   const struct dmaring_source_config *config,
				   struct dmaring_stream *stream)
{
	const json_t *rate = json_object_get(metadata->global, "core:sample_rate");
	double frequency_hz = metadata->captures[metadata->capture_count > 1].frequency_hz;

	stream->rate_hz = json_number_value(rate);
	stream->frequency_hz = isfinite(frequency_hz) ? frequency_hz : 0;
	if (config->stream.rate_hz != 0)
		stream->rate_hz = fmax(stream->rate_hz, 0);
	else if (rate && !json_is_null(rate) && !json_is_number(rate))
		return dmaring_fail(EBADMSG,
				    "%s: core:sample_rate must be a number, without quotes", path);
	if (isinf(frequency_hz) && config->stream.frequency_hz == 0 &&
	    !(config->flags & DMARING_SOURCE_SET_FREQUENCY))
		return dmaring_fail(EBADMSG, "%s: core:frequency must be a number, without quotes",
				    path);
	return 0;
}

/* A field that the user overrides may be invalid, so that an option can repair the file. */
static int read_stream(const char *path, const struct sigmf_metadata *metadata,
		       const struct dmaring_source_config *config, struct dmaring_stream *stream)
{
	const struct dmaring_stream *given = &config->stream;
	const json_t *global = metadata->global;
	const char *datatype = json_string_value(json_object_get(global, "core:datatype"));
	uint64_t channels = 1, bits = 0, shift = 0;

	*stream = (struct dmaring_stream){ .format = given->format };
	if (!datatype && !given->format)
		return dmaring_fail(EBADMSG, "%s has no core:datatype. Give --format", path);
	if (datatype && dmaring_format_parse(datatype, &stream->format) && !given->format)
		return dmaring_fail(EBADMSG, "%s: core:datatype: %s", path, dmaring_error());
	if (dmaring_sigmf_count(path, global, "core:num_channels", &channels)) {
		if (!given->channels)
			return -EBADMSG;
		channels = given->channels;
	}
	if (read_rate_and_frequency(path, metadata, config, stream) ||
	    dmaring_sigmf_count(path, global, "dmaring:bits", &bits) ||
	    dmaring_sigmf_count(path, global, "dmaring:shift", &shift))
		return -EBADMSG;
	if (given->channels && (!channels || channels > DMARING_MAX_STREAM_CHANNELS))
		channels = given->channels;
	stream->channels = min_u64(channels, UINT32_MAX);
	stream->bits = min_u64(bits, UINT32_MAX);
	stream->shift = min_u64(shift, UINT32_MAX);
	stream->loss_detection =
		read_word(global, "dmaring:loss_detection", dmaring_loss_detection_name);
	stream->frame_phase = read_word(global, "dmaring:frame_phase", dmaring_frame_phase_name);
	if (dmaring_stream_check(stream))
		return dmaring_fail(EBADMSG, "%s: %s", path, dmaring_error());
	return 0;
}

static int find_data(const char *name, const char *meta_path, const json_t *global,
		     struct path *path)
{
	const char *dataset = json_string_value(json_object_get(global, "core:dataset"));

	if (dataset && strchr(dataset, '/'))
		return dmaring_fail(EBADMSG, "%s: core:dataset must name a file in the same folder",
				    meta_path);
	*path = dataset ? path_beside(meta_path, dataset) : sigmf_path(name, SIGMF_DATA);
	/* The specification has the flag ignored if core:dataset names a file that exists. */
	if (json_is_true(json_object_get(global, "core:metadata_only")) &&
	    (!dataset || access(path->text, F_OK)))
		return dmaring_fail(ENODATA, "%s is metadata only: it comes with no samples",
				    meta_path);
	return 0;
}

static int expect_checksum(struct dmaring_backend *backend, const struct sigmf_map *map,
			   const json_t *global)
{
	const json_t *field = json_object_get(global, "core:sha512");
	const char *text = json_string_value(field);

	if (!field || json_is_null(field) || (text && !*text))
		return 0;
	if (text && strlen(text) == SHA512_DIGITS &&
	    strspn(text, "0123456789abcdefABCDEF") == SHA512_DIGITS)
		return dmaring_sigmf_expect_checksum(backend, map, text);
	add_remark(backend->metadata_warning,
		   "core:sha512 is not 128 hexadecimal digits, so the samples are not checked");
	return 0;
}

/* @member is where the samples lie in an archive, or NULL if they are all of their file. */
static int map_data(struct sigmf_map *map, struct sigmf_metadata *metadata,
		    const struct dmaring_source_config *config, const struct dmaring_region *member)
{
	struct dmaring_stream overridden;
	struct stat status;
	int ret = read_stream(map->meta_path, metadata, config, &metadata->stream);

	if (ret)
		return ret;
	overridden = metadata->stream;
	ret = dmaring_override(&overridden, config, map->meta_path);
	if (ret)
		return ret;
	if (stat(map->data_path, &status))
		return dmaring_fail_errno("cannot open the recording's samples, %s",
					  map->data_path);
	if (!S_ISREG(status.st_mode))
		return dmaring_fail(EBADMSG, "%s is not a regular file", map->data_path);
	map->frame_bytes = dmaring_stream_frame_bytes(&metadata->stream);
	map->read_frame_bytes = dmaring_stream_frame_bytes(&overridden);
	map->keeps_frequencies = overridden.frequency_hz == metadata->stream.frequency_hz;
	map->file_bytes = member ? member->bytes : (uint64_t)status.st_size;
	map->first_byte = member ? member->file_offset : 0;
	return dmaring_sigmf_read_offsets(metadata, &overridden);
}

static int load_archive(struct sigmf_metadata **metadata, const char *path,
			struct dmaring_region *samples)
{
	struct dmaring_region text;
	int ret = dmaring_sigmf_archive_find(path, &text, samples);

	return ret ? ret :
		     dmaring_sigmf_metadata_load(metadata, path, text.file_offset, text.bytes);
}

int dmaring_sigmf_open(struct dmaring_backend **backend, const char *name,
		       const struct dmaring_source_config *config)
{
	bool is_archive = has_suffix(name, SIGMF_ARCHIVE);
	struct path meta = is_archive ? path_printf("%s", name) : sigmf_path(name, SIGMF_META);
	struct path data = meta;
	struct sigmf_map map = { .meta_path = meta.text, .data_path = data.text };
	struct sigmf_metadata *metadata = NULL;
	struct dmaring_region member;
	int ret = is_archive ? load_archive(&metadata, name, &member) :
			       dmaring_sigmf_metadata_load(&metadata, meta.text, 0, UINT64_MAX);

	if (!ret && !is_archive)
		ret = find_data(name, meta.text, metadata->global, &data);
	if (!ret)
		ret = map_data(&map, metadata, config, is_archive ? &member : NULL);
	if (!ret)
		ret = dmaring_sigmf_open_regions(backend, &map, metadata);
	if (ret) {
		dmaring_sigmf_metadata_release(metadata);
		return ret;
	}
	(*backend)->kind = "sigmf";
	(*backend)->stream = metadata->stream;
	if (!(config->flags & DMARING_SOURCE_NO_CHECKSUM))
		ret = expect_checksum(*backend, &map, metadata->global);
	if (ret)
		(*backend)->ops->close(*backend);
	else
		dmaring_sigmf_remark(*backend, &map, metadata);
	return ret;
}
