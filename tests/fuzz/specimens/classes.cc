/* What C++ adds: bases, virtual calls, templates, namespaces and landing pads. */
namespace store
{
struct Counted {
	virtual long total() const;
	long count;
};

template <typename Value> struct Cell : virtual Counted {
	Value values[2];
	static Value fallback;
};

class Row : public Cell<short>
{
      public:
	Row();
	~Row();
	long total() const override;
	long Counted::*chosen;
	Row &next;
};

long Counted::total() const
{
	return count;
}

long Row::total() const
{
	return this->*chosen + next.values[count & 1];
}

long sum(Row row, Counted *other)
{
	try {
		return other->total() + row.count;
	} catch (const Row &thrown) {
		return thrown.values[1];
	}
}
} // namespace store
