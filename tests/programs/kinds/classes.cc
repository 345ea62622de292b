/* Classes, inheritance, virtual calls, templates and the standard containers. */
#include <memory>
#include <unordered_map>
#include <vector>

#include "case.h"

namespace store
{
class Row
{
      public:
	long key;
	int width, height;

	int area_or_zero() const;
};

CASE int Row::area_or_zero() const
{
	return height; // => class store::Row.height
}

CASE int reference(const Row &row)
{
	return row.width; // => class store::Row.width
}

CASE void rvalue_reference(Row &&row)
{
	row.key = 0; // => write class store::Row.key
}
} // namespace store

using store::Row;

struct View {
	long id;
	Row &row;
};

CASE int reference_member(View *view)
{
	// => struct View.row
	return view->row.height; // => class store::Row.height
}

struct Named {
	long name;
	int id;
};

struct Counted {
	long count;
	int id;
};

struct Empty {
};

struct Both : Empty, Named, Counted {
	long own;
};

CASE long first_base_after_an_empty_one(Both *both)
{
	return both->name; // => struct Both.name
}

CASE long second_base(Both *both)
{
	return both->count; // => struct Both.count
}

CASE int ambiguous_member_is_qualified(Both *both)
{
	return both->Counted::id; // => struct Both.Counted::id
}

CASE long downcast(Counted &counted)
{
	Both &both = static_cast<Both &>(counted);

	return both.name; // => struct Both.name
}

struct Padded {
	Padded();
	long wide;
	char narrow;
};

struct Tucked : Padded {
	int tucked;
};

static_assert(sizeof(Tucked) == sizeof(Padded), "the member is in the tail padding");

CASE int member_in_tail_padding(Tucked *object)
{
	return object->tucked; // => struct Tucked.tucked
}

struct Shared {
	long first, second;
};

struct Left : virtual Shared {
	long left;
};

CASE long virtual_base(Left *left)
{
	// => struct Left._vptr
	// ~> vtable*
	return left->second; // => struct *.second
}

CASE long beside_a_virtual_base(Left *left)
{
	return left->left; // => struct Left.left
}

struct Source {
	virtual Named *name();
	virtual Row *next();
	long position;
};

struct Sink {
	virtual Shared *shared();
	virtual Counted *counter();
};

struct Pipe : Source, Sink {
	virtual View *view();
};

CASE int virtual_call(Source *source)
{
	// => struct Source._vptr
	// ~> vtable*
	return source->next()->height; // => class store::Row.height
}

CASE int virtual_call_through_the_primary_base(Pipe *pipe)
{
	// => struct Pipe._vptr
	// ~> vtable*
	return pipe->next()->width; // => class store::Row.width
}

CASE long virtual_call_through_a_secondary_base(Pipe *pipe)
{
	// => struct Pipe.*_vptr
	// ~> vtable*
	return pipe->counter()->count; // => struct Counted.count
}

CASE long virtual_call_of_the_derived_class(Pipe *pipe)
{
	// => struct Pipe._vptr
	// ~> vtable*
	return pipe->view()->id; // => struct View.id
}

/* GCC guesses the only implementation that it sees, and calls through a register otherwise. */
struct Cursor {
	virtual Row *row()
	{
		return current;
	}

	Row *current;
};

CASE int speculatively_devirtualised_call(Cursor *cursor)
{
	// => struct Cursor._vptr
	// ~> struct Cursor.current
	// ~> vtable*
	return cursor->row()->height; // => class store::Row.height
}

CASE long call_with_an_index_register(Source *source, long slot)
{
	// => struct Source._vptr
	// ~> vtable*
	return (*(long *(***)(Source *))source)[slot + 1](source)[1]; // => untyped *
}

template <typename T, int N> struct Ring {
	long head;
	T slots[N];
};

CASE int template_instance(Ring<Row, 8> *ring, long i)
{
	return ring->slots[i].height; // => struct Ring<store::Row, 8>.slots[].height
}

CASE int vector_element(std::vector<Row> &rows, long i)
{
	// => class std::vector<store::Row, std::allocator<store::Row> >.*_M_start
	return rows[i].height; // => class store::Row.height
}

CASE int unique_pointer(std::unique_ptr<Row> &row)
{
	// => class std::unique_ptr<*>.*_M_head_impl
	return row->width; // => class store::Row.width
}

CASE long hash_node(std::unordered_map<long, Row> &rows)
{
	long sum = 0;

	for (auto &entry : rows)	   // => *._M_nxt
		sum += entry.second.width; // => *second.width
	return sum;
}

/* A compiler describes a class in the unit that has its vtable. */
#define DEFINED_ELSEWHERE(type, method)                                                            \
	OPAQUE type *method()                                                                      \
	{                                                                                          \
		type *result = nullptr;                                                            \
		HIDE(result);                                                                      \
		return result;                                                                     \
	}

DEFINED_ELSEWHERE(Named, Source::name)
DEFINED_ELSEWHERE(Row, Source::next)
DEFINED_ELSEWHERE(Shared, Sink::shared)
DEFINED_ELSEWHERE(Counted, Sink::counter)
DEFINED_ELSEWHERE(View, Pipe::view)

Padded::Padded() = default;

int main()
{
	/* clang describes a class only in a unit that constructs one. */
	USE(new std::vector<Row>(1));
	USE((new std::unordered_map<long, Row>{ { 1, {} } }));
	USE(new Left);
	USE(new Cursor);
	USE(new Tucked);
	return 0;
}
