// SPDX-License-Identifier: MIT
/* Reads a SigMF metadata file of any size into a struct sigmf_metadata. */
#include "core/text.h"
#include "core/util.h"
#include "io/sigmf/json.h"
#include "io/sigmf/sigmf.h"

#include <math.h>

/* Text that is not plain UTF-8 is converted in memory. */
#define MAX_CONVERTED_BYTES (256 * MIB)

struct loader {
	struct json_reader reader;
	struct sigmf_metadata *metadata;
	size_t capture_capacity, annotation_capacity, gap_capacity;
	int (*add)(struct loader *loader, json_t *entry); /* to the list that is being read */
};

static int keep_others(struct loader *loader, enum sigmf_section section, json_t *entry,
		       char **others)
{
	if (!json_object_size(entry))
		return 0;
	dmaring_sigmf_list_foreign(loader->metadata, section, entry);
	*others = json_dumps(entry, JSON_COMPACT);
	return *others ? 0 : dmaring_fail_memory();
}

static int take_count(const struct loader *loader, json_t *entry, const char *key, uint64_t *value)
{
	int ret = dmaring_sigmf_count(loader->reader.path, entry, key, value);

	json_object_del(entry, key);
	return ret;
}

/* A copy keeps the text, unless we would write the same, or SigMF does not allow its form. */
static void take_time(json_t *entry, struct sigmf_capture *capture)
{
	const json_t *field = json_object_get(entry, "core:datetime");
	const char *text = json_string_value(field);
	json_auto_t *ours = NULL;

	if (!field || json_is_null(field) || (text && !*text))
		return;
	capture->has_bad_time = !text || !dmaring_sigmf_time_parse(text, &capture->wall_ns);
	if (capture->has_bad_time || !capture->wall_ns)
		return;
	ours = dmaring_sigmf_time(capture->wall_ns);
	if (json_equal(field, ours) || !strchr(text, 'T') ||
	    strcmp(text + strspn(text, "0123456789-T:."), "Z") != 0 ||
	    strchr(strchr(text, 'T'), '-'))
		json_object_del(entry, "core:datetime");
}

static struct sigmf_capture *new_capture(struct loader *loader)
{
	struct sigmf_metadata *metadata = loader->metadata;

	if (dmaring_reserve(&metadata->captures, &loader->capture_capacity,
			    metadata->capture_count + 1, sizeof(*metadata->captures)))
		return NULL;
	metadata->captures[metadata->capture_count] = (struct sigmf_capture){ .frequency_hz = NAN };
	return &metadata->captures[metadata->capture_count++];
}

static int add_capture(struct loader *loader, json_t *entry)
{
	const json_t *frequency = json_object_get(entry, "core:frequency");
	struct sigmf_capture *capture = new_capture(loader);

	if (!capture)
		return -ENOMEM;
	if (frequency && !json_is_null(frequency))
		capture->frequency_hz =
			json_is_number(frequency) ? json_number_value(frequency) : INFINITY;
	json_object_del(entry, "core:frequency");
	capture->index = SIGMF_NO_INDEX;
	if (take_count(loader, entry, "core:sample_start", &capture->position) ||
	    take_count(loader, entry, "core:header_bytes", &capture->header_bytes) ||
	    take_count(loader, entry, "core:global_index", &capture->index))
		return -EBADMSG;
	take_time(entry, capture);
	capture->filters_from = json_object_get(entry, "dmaring:filters") ?
					loader->metadata->capture_count - 1 :
					capture[-1].filters_from;
	return keep_others(loader, SIGMF_IN_CAPTURE, entry, &capture->others);
}

static int add_annotation(struct loader *loader, json_t *entry)
{
	struct sigmf_metadata *metadata = loader->metadata;
	struct sigmf_annotation *annotation;
	uint64_t start = 0, count = 0;

	if (take_count(loader, entry, "core:sample_start", &start) ||
	    dmaring_sigmf_count(loader->reader.path, entry, "core:sample_count", &count))
		return -EBADMSG;
	if (count)
		json_object_del(entry, "core:sample_count");
	if (dmaring_reserve(&metadata->annotations, &loader->annotation_capacity,
			    metadata->annotation_count + 1, sizeof(*annotation)))
		return -ENOMEM;
	annotation = &metadata->annotations[metadata->annotation_count];
	*annotation = (struct sigmf_annotation){ .start = start,
						 .end = start + count,
						 .number = metadata->annotation_count++ };
	return keep_others(loader, SIGMF_IN_ANNOTATION, entry, &annotation->others);
}

static int add_gap(struct loader *loader, json_t *entry)
{
	const char *cause = json_string_value(json_object_get(entry, "cause"));
	struct sigmf_metadata *metadata = loader->metadata;
	size_t count = metadata->gap_count;
	struct dmaring_gap gap = {
		.index = SIGMF_NO_INDEX,
		.cause = DMARING_CAUSE_RECORDED,
		.inexact = json_is_false(json_object_get(entry, "exact")),
	};

	if (dmaring_sigmf_count(loader->reader.path, entry, "index", &gap.index) ||
	    dmaring_sigmf_count(loader->reader.path, entry, "length", &gap.length))
		return -EBADMSG;
	if (gap.index == SIGMF_NO_INDEX ||
	    (count &&
	     gap.index < metadata->gaps[count - 1].index + metadata->gaps[count - 1].length))
		return dmaring_fail(
			EBADMSG, "%s: entry %zu of dmaring:gaps has no index, or is out of order",
			loader->reader.path, count + 1);
	for (uint32_t i = 1; cause && strcmp(dmaring_cause_name(i), "unknown") != 0; i++) {
		if (!strcmp(dmaring_cause_name(i), cause))
			gap.cause = i;
	}
	if (dmaring_reserve(&metadata->gaps, &loader->gap_capacity, count + 1, sizeof(gap)))
		return -ENOMEM;
	metadata->gaps[metadata->gap_count++] = gap;
	return 0;
}

static int read_entry(void *context, const char *key)
{
	struct loader *loader = context;
	uint64_t line = loader->reader.line;
	json_auto_t *entry = NULL;
	int ret = dmaring_json_value(&loader->reader, &entry);

	(void)key;
	if (!ret && !json_is_object(entry))
		return dmaring_fail(
			EBADMSG,
			"%s, line %llu: each capture, annotation and gap must be an object",
			loader->reader.path, (unsigned long long)line);
	return ret ? ret : loader->add(loader, entry);
}

static int read_list(struct loader *loader, const char *key, int (*add)(struct loader *, json_t *))
{
	json_auto_t *value = NULL;
	int ret;

	loader->add = add;
	if (loader->reader.next == '[')
		return dmaring_json_each(&loader->reader, read_entry, loader);
	ret = dmaring_json_value(&loader->reader, &value);
	if (!ret && !json_is_null(value))
		return dmaring_fail(EBADMSG, "%s: %s must be a list", loader->reader.path, key);
	return ret;
}

static int read_global_field(void *context, const char *key)
{
	struct loader *loader = context;
	json_t *value;
	int ret;

	if (!strcmp(key, "dmaring:gaps"))
		return read_list(loader, key, add_gap);
	ret = dmaring_json_value(&loader->reader, &value);
	if (!ret && json_object_set_new(loader->metadata->global, key, value))
		return dmaring_fail_memory();
	return ret;
}

static int skip_value(struct loader *loader)
{
	json_auto_t *value = NULL;

	return dmaring_json_value(&loader->reader, &value);
}

static int read_section(void *context, const char *key)
{
	struct loader *loader = context;

	if (!strcmp(key, "captures"))
		return read_list(loader, key, add_capture);
	if (!strcmp(key, "annotations"))
		return read_list(loader, key, add_annotation);
	if (strcmp(key, "global") != 0 || loader->reader.next != '{')
		return skip_value(loader);
	loader->metadata->global = json_object();
	return dmaring_json_each(&loader->reader, read_global_field, loader);
}

static int parse(struct sigmf_metadata **result, const char *path, FILE *in, uint64_t bytes)
{
	struct sigmf_metadata *metadata = *result = calloc(1, sizeof(*metadata));
	struct loader loader = { .metadata = metadata };
	int ret;

	if (!metadata)
		return dmaring_fail_memory();
	metadata->users = 1;
	metadata->foreign_keys = json_object();
	if (!metadata->foreign_keys || !new_capture(&loader))
		return dmaring_fail_memory();
	dmaring_json_begin(&loader.reader, path, in, bytes);
	ret = loader.reader.next == '{' ? dmaring_json_each(&loader.reader, read_section, &loader) :
					  skip_value(&loader);
	ret = dmaring_json_end(&loader.reader, ret);
	if (!ret && !metadata->global)
		return dmaring_fail(EBADMSG,
				    "%s is not SigMF metadata: it has no \"global\" object", path);
	dmaring_sigmf_list_foreign(metadata, SIGMF_IN_GLOBAL, metadata->global);
	return ret;
}

static int parse_converted(struct sigmf_metadata **metadata, const char *path, FILE *in,
			   size_t bytes)
{
	char *saved = malloc(bytes + 1), *text = NULL;
	int ret = saved ? dmaring_text_decode(path, saved, fread(saved, 1, bytes, in), &text) :
			  dmaring_fail_memory();

	free(saved);
	if (ret)
		return ret;
	in = fmemopen(text, strlen(text) + 1, "r");
	ret = in ? parse(metadata, path, in, strlen(text)) : dmaring_fail_memory();
	if (in)
		fclose(in);
	free(text);
	return ret;
}

int dmaring_sigmf_metadata_load(struct sigmf_metadata **metadata, const char *path, uint64_t offset,
				uint64_t bytes)
{
	struct stat file;
	FILE *in;
	int ret;

	*metadata = NULL;
	if (stat(path, &file))
		return dmaring_fail_errno("cannot open the recording's metadata, %s", path);
	if (S_ISDIR(file.st_mode))
		return dmaring_fail(EISDIR, "%s is a directory", path);
	if (!file.st_size)
		return dmaring_fail(ENODATA, "%s is empty", path);
	in = fopen(path, "re");
	if (!in)
		return dmaring_fail_errno("cannot open the recording's metadata, %s", path);
	ret = fseeko(in, (off_t)offset, SEEK_SET) ? dmaring_fail_errno("cannot read %s", path) :
						    parse(metadata, path, in, bytes);
	bytes = min_u64(bytes, file.st_size);
	/* JSON should be UTF-8 with no byte-order mark, but editors save it otherwise. */
	if (ret == -EBADMSG && bytes <= MAX_CONVERTED_BYTES &&
	    !fseeko(in, (off_t)offset, SEEK_SET)) {
		dmaring_sigmf_metadata_release(*metadata);
		*metadata = NULL;
		ret = parse_converted(metadata, path, in, bytes);
	}
	fclose(in);
	if (*metadata)
		(*metadata)->file = file;
	return ret;
}

void dmaring_sigmf_metadata_release(void *context)
{
	struct sigmf_metadata *metadata = context;

	if (!metadata || --metadata->users)
		return;
	for (size_t i = 0; i < metadata->capture_count; i++)
		free(metadata->captures[i].others);
	for (size_t i = 0; i < metadata->annotation_count; i++)
		free(metadata->annotations[i].others);
	free(metadata->captures);
	free(metadata->annotations);
	free(metadata->gaps);
	free(metadata->channel_offsets_hz);
	json_decref(metadata->foreign_keys);
	json_decref(metadata->global);
	free(metadata);
}
