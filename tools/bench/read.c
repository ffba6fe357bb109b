// SPDX-License-Identifier: MIT
/* Reads memory as fast as one core can: the ceiling for a job that writes almost nothing. */
#include <stddef.h>
#include <stdint.h>

#define LINE_WORDS 8
#define PREFETCHED_WORDS 128

/*
 * Fetches each cache line of @words, and returns the sum of their first words. It reads @parts
 * parts side by side, because the hardware prefetches only so far ahead in each.
 */
uint64_t read_words(const uint64_t *words, size_t count, size_t parts);

uint64_t read_words(const uint64_t *words, size_t count, size_t parts)
{
	size_t lines = count / parts / LINE_WORDS;
	/* With an odd number of lines, the parts do not compete for the same sets of the cache. */
	size_t part_words = lines ? ((lines - 1) | 1) * LINE_WORDS : 0;
	uint64_t sum = 0;

	for (size_t at = 0; at < part_words; at += LINE_WORDS) {
		for (size_t i = at; i < parts * part_words; i += part_words) {
			__builtin_prefetch(words + i + PREFETCHED_WORDS, 0, 2);
			sum += words[i];
		}
	}
	for (size_t i = parts * part_words; i < count; i += LINE_WORDS)
		sum += words[i];
	return sum;
}
