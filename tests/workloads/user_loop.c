/* user_loop MILLIONS: executes that many million instructions in user mode. */
#include <stdlib.h>

#include "instructions.h"

int main(int argc, char **argv)
{
	unsigned long millions = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;

	if (millions == 0)
		return 2;
	instructions_execute(millions * 1000000);
	return 0;
}
