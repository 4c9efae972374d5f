// Layouts that offsets alone get wrong. Each function touches one, so that it has a node.
#define TOUCH(T, member) void touch_##T(T *p) { p->member = {}; }

struct Tail { int used; char text[61]; };
union Either { int i; double d; };
struct Holder { char kind; Either value; };
struct Bits { unsigned a : 3, b : 9; unsigned char c : 2; long rest; };
struct alignas(64) Aligned { int n; };
struct __attribute__((packed)) Packed { char c; int n; short s; };
struct Gap { int n; char none[0]; long after; };
struct Wide { long double x; wchar_t w; __int128 big; bool flag; };
enum class Small : char { a };
enum Large : long { b };
struct Enums { Small small; Large large; int n; };
struct Shape { virtual ~Shape(); };
struct Padded : Shape { long id; char c; };
struct Reuser : Padded { char d; int n; };
struct Plain { long id; char c; };
struct After : Plain { char d; };
struct Empty {};
struct Members { Empty empty; int Plain::*data; void (Shape::*method)(); int &ref; int n; };
struct Overlaid { _Complex float z; [[no_unique_address]] Empty empty; int n; };
template <bool> struct Traits {};
template <> struct Traits<true> { Plain plain; };
struct Both { Traits<false> none; char c; Traits<true> some; };
template <class T, int N> struct Array { int n; T items[N]; };
using Short = Array<short, 3>;
using Long = Array<long, 5>;
namespace { struct Local { int n; double cells[2]; }; }

TOUCH(Tail, used) TOUCH(Holder, kind) TOUCH(Bits, rest) TOUCH(Aligned, n) TOUCH(Packed, s)
TOUCH(Gap, n) TOUCH(Wide, flag) TOUCH(Enums, n) TOUCH(Reuser, n) TOUCH(After, d)
TOUCH(Members, n) TOUCH(Short, n) TOUCH(Long, n) TOUCH(Overlaid, n) TOUCH(Both, c)
void touch_local(void *p) { Local *local = static_cast<Local *>(p); local->n = 0; }
