// Recursion through templates, a vtable and a local scope, and a static member that MLIR cannot export.
template <class Derived> struct Counted {
  static constexpr int limit = 64;
  int copies;
};

struct Record : Counted<Record> {
  virtual int weight() const;
  float score;
};

int Record::weight() const { return copies < limit ? copies : limit; }

auto rank(const Record &record) {
  struct Ranking {
    float value;
  };
  return Ranking{record.score * record.weight()};
}
