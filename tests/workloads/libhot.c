/* A library to spend time in: in an exported function, or in one that only .symtab names. */
#include "spin.h"

void library_spin(double ms);
void library_hidden(double ms);

NAMED static void hidden_spin(double ms)
{
	spin_for_ms(ms);
}

void library_spin(double ms)
{
	spin_for_ms(ms);
}

void library_hidden(double ms)
{
	hidden_spin(ms);
}
