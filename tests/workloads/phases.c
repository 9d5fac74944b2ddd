/* phases ROUNDS: alternates 25,000 page faults in touch_pages() with 60 ms in spin(). */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#define PAGES 25000

NAMED static void touch_pages(volatile char *memory, size_t page)
{
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
}

NAMED static void spin(void)
{
	spin_for_ms(60);
}

int main(int argc, char **argv)
{
	size_t page = getpagesize();

	for (long left = argc == 2 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
		char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (memory == MAP_FAILED)
			return 1;
		madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
		touch_pages(memory, page);
		spin();
		munmap(memory, PAGES * page);
	}
	return argc == 2 ? 0 : 2;
}
