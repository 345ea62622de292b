/*
 * Three units. clang describes a class only in the unit that has its vtable, so if that one is
 * built without -g, the debug info of the others only declares it.
 */
#include "program.h"

struct Meter {
	virtual ~Meter();
	long ticks;
};

#if defined(DEFINING_UNIT)
Meter::~Meter() = default;

Meter *make_meter()
{
	return new Meter();
}
#elif defined(OTHER_UNIT)
long unrelated(const long *number)
{
	return *number;
}
#else
Meter *make_meter();

NOINLINE void tick(Meter *meter)
{
	for (;;)
		__atomic_fetch_add(&meter->ticks, 1, __ATOMIC_SEQ_CST);
}

int main()
{
	ready();
	tick(make_meter());
}
#endif
