#include "app/selftest_kernels.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"

#define LINE_BYTES 128

#define TIMES_2(text) text text
#define TIMES_14(text) TIMES_2(TIMES_2(TIMES_2(text))) TIMES_2(TIMES_2(text)) TIMES_2(text)

#if defined(__x86_64__)
#define LOOP "1:" TIMES_14("add $1, %1\n") "sub $1, %0\njnz 1b\n"
#define SKIP_IF_ODD "test $1, %1\njnz 1f\nadd $1, %0\n1:\n"
#define FLOAT_REGISTER "+x"
#define VECTOR_REGISTER "+x"
#define WITH_FMA __attribute__((target("fma")))
#define VECTOR_FMA "vfmadd231pd %0, %0, %0"
#elif defined(__aarch64__)
#define LOOP "1:" TIMES_14("add %1, %1, 1\n") "subs %0, %0, 1\nb.ne 1b\n"
#define SKIP_IF_ODD "tbnz %1, 0, 1f\nadd %0, %0, 1\n1:\n"
#define FLOAT_REGISTER "+w"
#define VECTOR_REGISTER "+w"
#define WITH_FMA
#define VECTOR_FMA "fmla %0.2d, %0.2d, %0.2d"
#else
#define LOOP "1:" TIMES_14("xori %1, %1, 1\n") "addic. %0, %0, -1\nbne 1b\n"
#define SKIP_IF_ODD "andi. %0, %1, 1\nbne 1f\nxori %0, %0, 1\n1:\n"
#define FLOAT_REGISTER "+d"
#define VECTOR_REGISTER "+wa"
#define WITH_FMA
#define VECTOR_FMA "xvmaddadp %x0, %x0, %x0"
#endif

#ifdef __powerpc64__
#define FLAGS "cr0", "xer"
#else
#define FLAGS "cc"
#endif

static struct {
	char *memory;
	size_t bytes;
	void *position;
} chase;

void kernel_touch_pages(uint64_t rounds)
{
	size_t page = (size_t)getpagesize(), batch = 256;
	volatile char *memory = mmap(NULL, batch * page, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return;
	madvise((void *)memory, batch * page, MADV_NOHUGEPAGE);
	for (uint64_t i = 0; i < rounds; i++) {
		if (i % batch == 0)
			madvise((void *)memory, batch * page, MADV_DONTNEED);
		memory[i % batch * page] = 1;
	}
	munmap((void *)memory, batch * page);
}

void kernel_loop(uint64_t rounds)
{
	uint64_t sum = 0;

	__asm__ volatile(LOOP : "+r"(rounds), "+r"(sum) : : FLAGS);
}

void kernel_random_branch(uint64_t rounds)
{
	uint64_t taken = 0;

#pragma GCC unroll 1
	for (uint64_t i = 0; i < rounds; i++)
		__asm__ volatile(SKIP_IF_ODD
				 : "+&r"(taken)
				 : "r"(hash_word(hash_word(1, i), i) >> 20)
				 : FLAGS);
}

bool kernel_has_fma(void)
{
#ifdef __x86_64__
	return __builtin_cpu_supports("fma");
#else
	return true;
#endif
}

WITH_FMA void kernel_double_fma(uint64_t rounds)
{
	double number = 0;

	for (uint64_t i = 0; i < rounds * KERNEL_FMAS; i++) {
		__asm__ volatile("" : FLOAT_REGISTER(number));
		number = __builtin_fma(number, number, number);
	}
	__asm__ volatile("" : FLOAT_REGISTER(number));
}

WITH_FMA void kernel_single_fma(uint64_t rounds)
{
	float number = 0;

	for (uint64_t i = 0; i < rounds * KERNEL_FMAS; i++) {
		__asm__ volatile("" : FLOAT_REGISTER(number));
		number = __builtin_fmaf(number, number, number);
	}
	__asm__ volatile("" : FLOAT_REGISTER(number));
}

WITH_FMA void kernel_vector_fma(uint64_t rounds)
{
	double __attribute__((vector_size(16))) pair = { 0, 0 };

	for (uint64_t i = 0; i < rounds * KERNEL_FMAS; i++)
		__asm__ volatile(VECTOR_FMA : VECTOR_REGISTER(pair));
}

/* Sattolo's shuffle, which leaves one cycle through all the lines. */
bool kernel_chase_prepare(size_t bytes)
{
	char *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return false;
	kernel_chase_release();
	madvise(memory, bytes, MADV_HUGEPAGE);
	chase.position = chase.memory = memory;
	chase.bytes = bytes;
	for (size_t i = 0; i < bytes / LINE_BYTES; i++) {
		void **line = (void **)(memory + i * LINE_BYTES),
		     **other = (void **)(memory +
					 (i ? hash_word(hash_word(1, i), i) % i : 0) * LINE_BYTES);

		*line = *other;
		*other = line;
	}
	return true;
}

void kernel_chase(uint64_t rounds)
{
	void *position = chase.position;

	while (rounds--)
		position = *(void *volatile *)position;
	chase.position = position;
}

void kernel_chase_release(void)
{
	if (chase.memory)
		munmap(chase.memory, chase.bytes);
	chase.memory = NULL;
}
