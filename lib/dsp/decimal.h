/* SPDX-License-Identifier: MIT */
/* Recovers a frequency as it was typed. Private. */
#ifndef DMARING_DSP_DECIMAL_H
#define DMARING_DSP_DECIMAL_H

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* The shortest decimal that reads back as @value: the result times 10^*@exponent. */
static inline uint64_t decimal_of(double value, int *exponent)
{
	uint64_t digits = 0;
	char text[32], *c;
	int places = -1;

	do
		snprintf(text, sizeof(text), "%.*e", ++places, value);
	while (places < 16 && strtod(text, NULL) != value);
	for (c = text; *c != 'e'; c++) {
		if (isdigit((unsigned char)*c))
			digits = digits * 10 + (*c - '0');
	}
	*exponent = (int)strtol(c + 1, NULL, 10) - places;
	return digits;
}

#endif /* DMARING_DSP_DECIMAL_H */
