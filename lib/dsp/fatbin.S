/* SPDX-License-Identifier: MIT */
/* Embeds the GPU's code. Without nvcc the build names no FATBIN, and it is empty. */
	.section .rodata
	.balign 64
	.globl dmaring_fatbin, dmaring_fatbin_bytes
	.hidden dmaring_fatbin, dmaring_fatbin_bytes
dmaring_fatbin:
#ifdef FATBIN
	.incbin FATBIN
#endif
.Lend:
	.balign 4
dmaring_fatbin_bytes:
	.long .Lend - dmaring_fatbin

	.section .note.GNU-stack, "", %progbits
