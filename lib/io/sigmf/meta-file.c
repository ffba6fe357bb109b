// SPDX-License-Identifier: MIT
#include "io/sigmf/meta-file.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/util.h"
#include "io/sigmf/json.h"
#include "io/sigmf/sigmf.h"
#include "io/sink/replace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SECTOR_BYTES 512
#define BLANK_LINE_BYTES 128
#define MIN_BLANK_BYTES (3 * SECTOR_BYTES)
/* What a flush leaves, so that the entry which closes a list needs no new block. */
#define RESERVED_BYTES SECTOR_BYTES
#define MAX_PENDING_BYTES (256 * KIB)
/* Before an entry: blanks, and a comma unless it is the first. */
#define INDENT_BYTES 4

#define OPENING "{\n  \"global\": {\n    "
#define STATE_BYTES 80

/* One version of the whole file. */
struct version {
	struct meta_file *file;
	const json_t *annotations; /* NULL except in the final version */
	const uint64_t *frames; /* NULL while it is unfinished */
	struct sigmf_list lists[SIGMF_LISTS]; /* once it is printed */
	size_t next_long; /* while it is printed */
};

/* Goes through the entries of a list that are in the file. */
struct cursor {
	FILE *in;
	uint64_t next, end;
	char *line;
	size_t capacity;
};

static int cursor_open(struct cursor *cursor, const struct meta_file *file,
		       const struct sigmf_list *list)
{
	*cursor = (struct cursor){ .next = list->start, .end = list->end };
	cursor->in = dmaring_output_file_stream(file->output, list->start);
	return cursor->in ? 0 : dmaring_output_file_fail(file->output);
}

static const char *cursor_next(struct cursor *cursor)
{
	while (cursor->next < cursor->end) {
		ssize_t length = getline(&cursor->line, &cursor->capacity, cursor->in);
		char *entry;

		if (length <= 0)
			break;
		cursor->next += length;
		entry = cursor->line + strspn(cursor->line, " ,");
		length = (ssize_t)strcspn(entry, "\n");
		/* In a final version, the commas follow the entries. */
		entry[length - (length && entry[length - 1] == ',')] = '\0';
		if (*entry)
			return entry;
	}
	return NULL;
}

static void cursor_close(struct cursor *cursor)
{
	free(cursor->line);
	fclose(cursor->in);
}

#define for_each_pending(entry, list)                                                    \
	for (const char *(entry) = (list)->pending;                                      \
	     (list)->pending_bytes && (entry) < (list)->pending + (list)->pending_bytes; \
	     (entry) += strlen(entry) + 1)

static void print_blanks(FILE *out, uint64_t bytes)
{
	for (uint64_t line; bytes; bytes -= line) {
		line = min_u64(bytes, BLANK_LINE_BYTES);
		fprintf(out, "%*s\n", (int)line - 1, "");
	}
}

static void print_entry(FILE *out, const char *entry, bool is_first, bool is_final)
{
	if (is_final)
		fprintf(out, "%s%*s%s", is_first ? "" : ",\n", INDENT_BYTES, "", entry);
	else
		fprintf(out, "%*s%s\n", INDENT_BYTES, is_first ? "" : ",", entry);
}

/* Prints entry @number of a list, or the whole capture that it stands for. */
static void print_whole(FILE *out, struct version *version, enum sigmf_list_name name,
			uint64_t number, const char *entry)
{
	const struct long_captures *held = &version->file->long_captures;

	if (name == SIGMF_CAPTURES && version->next_long < held->count &&
	    held->items[version->next_long].number == number)
		entry = held->items[version->next_long++].text;
	print_entry(out, entry, !number, version->annotations);
}

static int print_list(FILE *out, struct version *version, enum sigmf_list_name name)
{
	const struct sigmf_list *list = &version->file->lists[name];
	struct sigmf_list *placed = &version->lists[name];
	bool is_final = version->annotations;
	size_t count = 0;

	*placed = *list;
	placed->pending_bytes = 0;
	placed->start = ftello(out);
	if (list->end > list->start) {
		struct cursor cursor;
		int ret = cursor_open(&cursor, version->file, list);

		if (ret)
			return ret;
		for (const char *line; (line = cursor_next(&cursor));)
			print_whole(out, version, name, count++, line);
		cursor_close(&cursor);
		if (cursor.next < cursor.end)
			return dmaring_fail(EIO, "cannot read back %s",
					    version->file->output->path);
	}
	for_each_pending(entry, list)
		print_whole(out, version, name, count++, entry);
	placed->end = ftello(out);
	print_blanks(out,
		     is_final ? count > 0 : max_u64(placed->end - placed->start, MIN_BLANK_BYTES));
	placed->limit = ftello(out);
	return 0;
}

/* Except in the final version, it is padded so that it can be replaced in place. */
static int print_state(FILE *out, void *context)
{
	const struct version *version = context;
	char state[STATE_BYTES];

	if (version->frames)
		snprintf(state, sizeof(state), "\"dmaring:sample_count\": %" PRIu64 ",",
			 *version->frames);
	else
		snprintf(state, sizeof(state),
			 "\"dmaring:unfinished\": true, \"dmaring:synced_bytes\": %" PRIu64 ",",
			 version->file->synced_bytes);
	fprintf(out, "%-*s", version->annotations ? 0 : STATE_BYTES, state);
	return 0;
}

/* Returns nonzero without memory. */
static int print_json(FILE *out, const json_t *value)
{
	char *text = dmaring_json_dump(value);

	if (!text)
		return -1;
	fputs(text, out);
	free(text);
	return 0;
}

static int print_global(FILE *out, json_t *global)
{
	const char *key;
	json_t *value;
	int failed = 0;

	json_object_foreach(global, key, value) {
		json_auto_t *name = json_string(key);

		fputs("    ", out);
		failed |= print_json(out, name);
		fputs(": ", out);
		failed |= print_json(out, value);
		fputs(",\n", out);
	}
	return failed;
}

/* The caller checks @out for errors. */
static int print_version(FILE *out, void *context)
{
	struct version *version = context;
	const json_t *annotation;
	int failed, ret;
	size_t i;

	version->next_long = 0;
	fputs(OPENING, out);
	print_state(out, version);
	fputc('\n', out);
	failed = print_global(out, version->file->global);
	fputs("    \"dmaring:gaps\": [\n", out);
	ret = print_list(out, version, SIGMF_GAPS);
	fputs("    ]\n  },\n  \"captures\": [\n", out);
	if (!ret)
		ret = print_list(out, version, SIGMF_CAPTURES);
	fputs("  ],\n  \"annotations\": [", out);
	json_array_foreach(version->annotations, i, annotation) {
		fputs(i ? ",\n    " : "\n    ", out);
		failed |= print_json(out, annotation);
	}
	fputs("\n  ]\n}\n", out);
	return failed ? dmaring_fail_memory() : ret;
}

static int rewrite(struct version *version)
{
	struct meta_file *file = version->file;
	int ret = dmaring_replace_contents(file->output, print_version, version);

	if (ret)
		return ret;
	memcpy(file->lists, version->lists, sizeof(version->lists));
	file->finished = version->annotations;
	dmaring_long_captures_drop(&file->long_captures, 0);
	return 0;
}

static bool take_copy(struct meta_file *file)
{
	return dmaring_long_captures_take_copy(&file->long_captures, file->output->bytes,
					       file->synced_bytes);
}

int dmaring_meta_file_begin(struct meta_file *file)
{
	struct version version = { .file = file };
	int ret = dmaring_output_file_print(file->output, 0, print_version, &version);

	memcpy(file->lists, version.lists, sizeof(version.lists));
	return ret;
}

/* Where a line of @bytes goes, at @offset or after it, so as to lie in one sector. */
static uint64_t place_line(uint64_t offset, size_t bytes)
{
	return offset % SECTOR_BYTES + bytes > SECTOR_BYTES ? round_up_to(offset, SECTOR_BYTES) :
							      offset;
}

static size_t line_bytes(const char *entry)
{
	return INDENT_BYTES + strlen(entry) + 1;
}

/* UINT64_MAX if an entry is longer than a sector. */
static uint64_t end_with_pending(const struct sigmf_list *list)
{
	uint64_t end = list->end;

	for_each_pending(entry, list) {
		if (line_bytes(entry) > SECTOR_BYTES)
			return UINT64_MAX;
		end = place_line(end, line_bytes(entry)) + line_bytes(entry);
	}
	return end;
}

/* In one write: a kill can cut that only between pages, which no entry straddles. */
static int append_pending(struct output_file *output, struct sigmf_list *list)
{
	uint64_t end = list->end;
	size_t bytes = 0;
	char *text = NULL;
	FILE *out = open_memstream(&text, &bytes);
	int ret;

	if (!out)
		return dmaring_fail_memory();
	for_each_pending(entry, list) {
		uint64_t offset = place_line(end, line_bytes(entry));

		print_blanks(out, offset - end);
		print_entry(out, entry, end == list->start, false);
		end = offset + line_bytes(entry);
	}
	if (fclose(out) || bytes != end - list->end)
		ret = dmaring_fail_memory();
	else
		ret = dmaring_output_file_write_at(output, list->end, text, bytes);
	free(text);
	if (!ret) {
		list->end = end;
		list->pending_bytes = 0;
	}
	return ret;
}

static int flush(struct meta_file *file, uint64_t reserved_bytes)
{
	struct sigmf_list *lists = file->lists;
	int ret = 0;

	if (!lists[SIGMF_GAPS].pending_bytes && !lists[SIGMF_CAPTURES].pending_bytes)
		return 0;
	for (size_t i = 0; i < SIGMF_LISTS; i++) {
		if (end_with_pending(&lists[i]) > lists[i].limit - reserved_bytes)
			return rewrite(&(struct version){ .file = file });
	}
	for (size_t i = 0; !ret && i < SIGMF_LISTS; i++) {
		if (lists[i].pending_bytes)
			ret = append_pending(file->output, &lists[i]);
	}
	return ret ? ret : dmaring_output_file_sync(file->output);
}

int dmaring_meta_file_flush(struct meta_file *file)
{
	return take_copy(file) ? rewrite(&(struct version){ .file = file }) :
				 flush(file, RESERVED_BYTES);
}

int dmaring_meta_file_add(struct meta_file *file, enum sigmf_list_name name, json_t *entry)
{
	struct sigmf_list *list = &file->lists[name];
	char *text = dmaring_json_dump(entry);
	int ret = text ? 0 : dmaring_fail_memory();

	/* The comma of a second entry must not reach the disk without the first. */
	if (!ret && !file->finished &&
	    list->pending_bytes > (list->end == list->start ? 0 : MAX_PENDING_BYTES))
		ret = dmaring_meta_file_flush(file);
	if (!ret && name == SIGMF_CAPTURES && line_bytes(text) > SECTOR_BYTES)
		ret = dmaring_long_captures_hold(&file->long_captures, list->count, entry, &text);
	if (!ret)
		ret = dmaring_reserve(&list->pending, &list->pending_capacity,
				      list->pending_bytes + strlen(text) + 1, 1);
	if (!ret) {
		memcpy(list->pending + list->pending_bytes, text, strlen(text) + 1);
		list->pending_bytes += strlen(text) + 1;
		list->count++;
	}
	json_decref(entry);
	free(text);
	return ret;
}

static int print_all_blanks(FILE *out, void *context)
{
	const struct sigmf_list *list = context;

	print_blanks(out, list->limit - list->end);
	return 0;
}

int dmaring_meta_file_truncate(struct meta_file *file, enum sigmf_list_name name, const char *key,
			       uint64_t limit)
{
	struct sigmf_list *list = &file->lists[name];
	struct cursor cursor;
	int ret = file->finished ? dmaring_fail(EIO, "%s is finished", file->output->path) :
				   cursor_open(&cursor, file, list);

	if (ret)
		return ret;
	list->pending_bytes = list->count = 0;
	list->end = list->start;
	for (const char *line; (line = cursor_next(&cursor));) {
		json_auto_t *entry = dmaring_json_parse(line);

		if (!entry || get_count(entry, key) >= limit)
			break;
		list->end = cursor.next;
		list->count++;
	}
	cursor_close(&cursor);
	if (name == SIGMF_CAPTURES)
		dmaring_long_captures_drop(&file->long_captures, list->count);
	return dmaring_output_file_print(file->output, list->end, print_all_blanks, list);
}

static int replace_state(struct meta_file *file, const uint64_t *frames)
{
	struct version version = { .file = file, .frames = frames };
	int ret = dmaring_output_file_print(file->output, strlen(OPENING), print_state, &version);

	return ret ? ret : dmaring_output_file_sync(file->output);
}

int dmaring_meta_file_set_synced_bytes(struct meta_file *file, uint64_t synced_bytes)
{
	file->synced_bytes = synced_bytes;
	return take_copy(file) ? rewrite(&(struct version){ .file = file }) :
				 replace_state(file, NULL);
}

int dmaring_meta_file_finalize_in_place(struct meta_file *file, uint64_t frames)
{
	int ret = flush(file, 0);

	return ret ? ret : replace_state(file, &frames);
}

int dmaring_meta_file_finish(struct meta_file *file, uint64_t frames, const json_t *annotations)
{
	return rewrite(
		&(struct version){ .file = file, .annotations = annotations, .frames = &frames });
}

void dmaring_meta_file_free(struct meta_file *file)
{
	json_decref(file->global);
	dmaring_long_captures_free(&file->long_captures);
	for (size_t i = 0; i < SIGMF_LISTS; i++)
		free(file->lists[i].pending);
}
