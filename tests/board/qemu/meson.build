# SPDX-License-Identifier: GPL-2.0-or-later
arm_ss.add(when: 'CONFIG_NSERIES', if_true: files('bench.c', 'fifo.c', 'n800.c', 'sdma.c'))
