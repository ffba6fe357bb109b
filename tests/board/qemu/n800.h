/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef DMARING_N800_H
#define DMARING_N800_H

struct omap_mpu_state_s;

void dmaring_n800_attach(struct omap_mpu_state_s *mpu);

#endif /* DMARING_N800_H */
