// Enough of the standard library to bring in templates, exceptions, atomics and inlining.
#include <atomic>
#include <utility>

namespace store {
template <class T, int N> struct Ring {
  T items[N];
  std::atomic<int> head;
  T take() { return std::exchange(items[head++ % N], T{}); }
};
struct Fault { virtual ~Fault(); int code; };
enum class Mode : long { Fast = -1, Safe = 1L << 40 };
void report(Mode, int Fault::*);
thread_local Ring<std::pair<short, double>, 8> ring;

double drain(int count) {
  double sum = 0;
  try {
    auto next = [&] { return ring.take().second; };
    while (count--) sum += next();
    report(Mode::Safe, &Fault::code);
  } catch (const Fault &fault) {
    return fault.code;
  }
  return sum;
}
}
