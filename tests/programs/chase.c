/* Spends nearly all its time waiting for `struct node.next`, at offset 64. */
#include "program.h"

struct node {
	char label[64];
	struct node *next;
	char payload[56];
};

NOINLINE void chase(struct node *node)
{
	while (node)
		node = *(struct node *volatile *)&node->next;
}

int main(void)
{
	struct node *nodes = heap();

	/* A full-period generator, so the list is one cycle through every node. */
	for (size_t i = 0; i < HEAP_COUNT(struct node); i++)
		nodes[i].next = &nodes[(i * 69069 + 12345) % HEAP_COUNT(struct node)];
	ready();
	chase(nodes);
	free(nodes);
	return 0;
}
