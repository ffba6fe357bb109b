// SPDX-License-Identifier: MIT
#include "run/taps-cache.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct shared_taps *)a)->key, ((const struct shared_taps *)b)->key);
}

/* All that the taps depend on, as text. NULL if there is no memory. */
static char *key_of(const struct taps_request *request)
{
	const struct dmaring_design *design = &request->design;
	size_t bytes;
	char *key;
	FILE *out = open_memstream(&key, &bytes);

	if (!out)
		return NULL;
	fprintf(out, "%a %a %a %a %u", design->rate_hz, design->notch_width_hz,
		design->transition_hz, design->attenuation_db,
		design->band_count || request->path ? 0 : design->decimation);
	for (size_t i = 0; i < design->band_count; i++)
		fprintf(out, ",%u %a %a %a", design->bands[i].kind, design->bands[i].low_hz,
			design->bands[i].high_hz, design->bands[i].centre_hz);
	if (request->format)
		fprintf(out, " as %zu %s", strlen(request->format), request->format);
	if (request->path)
		fprintf(out, ";%d%s", request->has_channels, request->path);
	return fclose(out) ? NULL : key;
}

void shared_taps_put(void *shared_taps)
{
	struct shared_taps *shared = shared_taps;

	if (!shared || --shared->references)
		return;
	dmaring_taps_free(&shared->taps);
	free(shared->key);
	free(shared);
}

/* The cache's entry, whose taps are empty if it is new. NULL if there is no memory. */
static struct shared_taps *entry_for(struct taps_cache *cache, const struct taps_request *request)
{
	struct shared_taps *new = calloc(1, sizeof(*new)), **found = NULL;

	if (!new)
		return NULL;
	new->references = 1;
	new->key = key_of(request);
	if (new->key)
		found = tsearch(new, &cache->root, compare_keys);
	if (!found || *found != new)
		shared_taps_put(new);
	return found ? *found : NULL;
}

static int load(const struct taps_request *request, struct dmaring_taps *taps)
{
	return (request->has_channels ? dmaring_taps_load_channels : dmaring_taps_load_as)(
		taps, request->path, request->format, request->design.rate_hz);
}

int taps_cache_get(struct taps_cache *cache, const struct taps_request *request,
		   struct shared_taps **result)
{
	struct dmaring_design design = request->design;
	struct taps_request file_only = *request;
	struct shared_taps *file = NULL, *shared;
	bool has_file = request->path || request->format;
	int ret = 0;

	/* A file may state its rate, so it is read once for each. */
	file_only.design = (struct dmaring_design){ .rate_hz = design.rate_hz };
	if (has_file)
		file = entry_for(cache, &file_only);
	shared = entry_for(cache, request);
	*result = NULL;
	if (!shared || (has_file && !file))
		return 0;
	if (file && !file->taps.count)
		ret = load(request, &file->taps);
	design.base = file ? &file->taps : NULL;
	if (!ret && !shared->taps.count)
		ret = dmaring_taps_design(&shared->taps, &design);
	if (ret)
		return ret;
	shared->references++;
	*result = shared;
	return 0;
}

void taps_cache_free(struct taps_cache *cache)
{
	tdestroy(cache->root, shared_taps_put);
}
