/* SPDX-License-Identifier: MIT */
/* Embeds the GPU's code. Without nvcc the build names no FATBIN, and it is empty. */
#ifndef FATBIN
#define TOOLKIT 0
#define LEAST_CAPABILITY 0
#endif

	.section .rodata
	.globl dmaring_fatbin, dmaring_fatbin_toolkit, dmaring_fatbin_least_capability
	.hidden dmaring_fatbin, dmaring_fatbin_toolkit, dmaring_fatbin_least_capability
	.balign 4
dmaring_fatbin_toolkit:
	.long TOOLKIT
dmaring_fatbin_least_capability:
	.long LEAST_CAPABILITY
	.balign 64
dmaring_fatbin:
#ifdef FATBIN
	.incbin FATBIN
#endif

	.section .note.GNU-stack, "", %progbits
