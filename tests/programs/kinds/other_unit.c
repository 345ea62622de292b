/* Defines what the other files only declare, so that their compiler knows only the prototypes. */
#include "case.h"

struct session {
	long id;
	int state;
	int retries;
};

struct item;
struct rectangle;
struct range;

OPAQUE int session_state(struct session *session)
{
	return session->state;
}

OPAQUE void *allocate(size_t size)
{
	HIDE(size);
	return (void *)size;
}

OPAQUE struct item *find_item(long key)
{
	return allocate(key);
}

OPAQUE void consume_item(struct item *item)
{
	USE(item);
}

OPAQUE void fill_rectangle(struct rectangle *rectangle)
{
	USE(rectangle);
}

OPAQUE __attribute__((cold)) void complain(long code)
{
	USE(code);
}

int main(void)
{
	return 0;
}
