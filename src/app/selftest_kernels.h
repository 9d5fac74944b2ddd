#ifndef PMTOP_APP_SELFTEST_KERNELS_H
#define PMTOP_APP_SELFTEST_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Loops whose events are known from their text. Each makes `rounds` passes. */

#define KERNEL_LOOP_INSTRUCTIONS 16
#define KERNEL_FMAS 8

/* One fresh page in each. */
void kernel_touch_pages(uint64_t rounds);

/* KERNEL_LOOP_INSTRUCTIONS instructions, of which one is a branch. */
void kernel_loop(uint64_t rounds);

/* Two branches, of which one follows a random bit. */
void kernel_random_branch(uint64_t rounds);

/* KERNEL_FMAS fused multiply-adds: of one double, of one float, and of two doubles. */
bool kernel_has_fma(void);
void kernel_double_fma(uint64_t rounds);
void kernel_single_fma(uint64_t rounds);
void kernel_vector_fma(uint64_t rounds);

/* One load, whose address the last load gave, in a random order through that many bytes. */
bool kernel_chase_prepare(size_t bytes);
void kernel_chase(uint64_t rounds);
void kernel_chase_release(void);

#endif
