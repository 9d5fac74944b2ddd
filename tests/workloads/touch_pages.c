/* touch_pages PAGES [STATUS]: takes that many page faults and exits with that status. */
#include "pages.h"

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	pages_touch(strtol(argv[1], NULL, 10));
	return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
