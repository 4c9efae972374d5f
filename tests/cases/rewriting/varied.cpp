// Many kinds of record that hold a value or metadata id.
#include <cstring>
#include <typeinfo>

struct Shape {
  static const int corners = 4;
  virtual ~Shape() {}
  virtual double area() const { return side * side; }
  double side;
  char label[12];
};

extern void use(void *);
extern int risky(int);
int table[8] = {1, 2, 3};
int *middle = &table[4];

int pick(int key, Shape *shape, long count) {
  struct Local { int a, b; } local = {key, 2};
  use(&local);
  int *scratch = (int *)__builtin_alloca(count);
  use(scratch);
  switch (key) {
  case 1: return table[2];
  case 70: use(table + 5); break;
  case -3: local.b = risky(9); break;
  case 1000: return shape->area();
  }
  int sum = 0;
  for (long index = 0; index < count; index++) sum += risky(index) ? table[index & 7] : local.a;
  try {
    sum += risky(sum);
  } catch (const std::bad_cast &) {
    sum = *middle;
  }
  return sum + __atomic_fetch_add(middle, 3, __ATOMIC_SEQ_CST);
}

int jump(int where) {
  static void *labels[] = {&&first, &&second};
  goto *labels[where & 1];
first:
  return risky(1);
second:
  asm volatile("" : : "r"(table));
  return 2;
}

static inline void put(int *__restrict to, const int *__restrict from) { *to = *from + risky(*to); }

double round_it(double x, Shape *a, Shape *b) {
#pragma STDC FENV_ACCESS ON
  *a = *b;
  put(table, middle);
  __builtin_assume(x > 0);
  return x / 3 + ((Shape *)__builtin_assume_aligned(a, 32))->side;
}
