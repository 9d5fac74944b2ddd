/* Spins in one function until it is killed. */

static __attribute__((noinline)) void keep_busy(void)
{
	for (volatile unsigned long turns = 1; turns; turns++)
		;
}

int main(void)
{
	keep_busy();
	return 0;
}
