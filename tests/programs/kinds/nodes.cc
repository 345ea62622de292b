/* The user's own members, inside nodes that the container knows only by their base class. */
#include <list>
#include <map>

#include "case.h"

struct Row {
	long key;
	int width, height;
};

CASE long list_node(std::list<Row> &rows)
{
	long sum = 0;

	for (Row &row : rows)	   // => *._M_next
		sum += row.height; // => *height
	return sum;
}

CASE long map_node(std::map<long, Row> &rows)
{
	long sum = 0;

	for (auto &entry : rows)	    // => *._M_left
		sum += entry.second.height; // => *second.height
	return sum;
}
