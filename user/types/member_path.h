/* From an offset in a type to the member that is there. */
#pragma once

#include "base/buffer.h"
#include "types/type.h"

#define PATH_MAX_STEPS 24
#define MAX_ALTERNATIVES 8
#define MAX_STRIDES 2

/* A place in a type: the offset, plus an unknown multiple of each stride that is not 0. */
struct position {
	struct type *type;
	s64 offset;
	u32 strides[MAX_STRIDES];
};

void position_add_stride(struct position *position, u64 stride);

/* What the program does with the bytes, which tells the members of a union apart. */
enum usage {
	USAGE_FLOAT = 1 << 0,
	USAGE_INTEGER = 1 << 1, /* arithmetic that no pointer takes part in */
	USAGE_DEREFERENCED = 1 << 2,
	USAGE_CALLED = 1 << 3,
	USAGE_VECTOR = 1 << 4,
	USAGE_PREFETCH = 1 << 5, /* of whatever starts there, whatever its size */
};

struct member_query {
	struct position at;
	u32 size;
	u8 usage;		   /* enum usage */
	bool in_array;		   /* the object is known to have neighbours of its own type */
	bool single;		   /* it is known to have none */
	u64 bits;		   /* of the accessed bytes, those that matter; 0 for all */
	struct type *value_target; /* what the value is known to point to, or NULL */
	struct position inner; /* the same place in a type known to be nested here; may be unset */
};

struct member_path {
	const struct member *steps[PATH_MAX_STEPS]; /* NULL for an array's element */
	u32 step_count;
	u32 offset_in_leaf;
	u64 offset; /* of the leaf, with every index at 0 */
	struct type *leaf;
};

struct member_match {
	struct type *type; /* where the paths start: the element, if the query was on an array */
	s64 offset;   /* of the access in that type, once neighbours and biased indexes are allowed
			 for */
	bool exact;   /* the access is the whole of the leaf */
	bool wrapped; /* it lies in a neighbour of the object that the query named */
	u32 count;
	struct member_path paths[MAX_ALTERNATIVES]; /* equally good */
};

/* False if the place is outside the type, in padding, or moves in steps that no array has. */
bool find_member(const struct member_query *query, struct member_match *match);

/* As the source would write it after `object.` */
void member_path_print(struct type *type, const struct member_path *path, struct buffer *out);

/* The innermost struct on the path that has a name, other than the one it starts in; or NULL. */
struct type *member_path_inner_type(const struct member_path *path);

/* Whether `inner`, a place in a smaller type, is this very place in `outer`'s type. */
bool position_encloses(const struct position *outer, const struct position *inner);

/* The largest member that covers the place and has less than its size; false at a leaf. */
bool position_descend(struct position *position);

/* Whether the type ends in an array that may run past its size. */
bool type_is_open_ended(struct type *type);

/* Whether the name is that of a vtable pointer. Readers spell them all this way. */
static inline bool is_vtable_pointer(const struct member *member)
{
	return member && same_text(member->name, "_vptr");
}
