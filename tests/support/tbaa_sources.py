"""Random C and C++ structs, with every kind of member that makes a layout hard to guess."""

_PRELUDE = """
enum Colour { red, green };
union Either { int i; double d; char text[11]; };
typedef float Quad __attribute__((vector_size(16)));
typedef struct { short low; char rest[5]; } Nameless;
struct Opaque;
"""
_CXX_PRELUDE = """
enum class Small : char { a };
enum Large : long long { b };
struct Empty {};
struct Shape { virtual ~Shape(); };
template <class T, int N> struct Array { int n; T items[N]; };
"""
_COMMON = (
    *("char @", "short @", "int @", "long @", "long long @", "float @", "double @"),
    *("int *@", "void *@", "char **@", "struct Opaque *@", "enum Colour @"),
)
_RARE = (
    *("long double @", "unsigned char @", "char @[3]", "int @[5]", "double @[2][3]", "Quad @"),
    *("union Either @", "Nameless @", "void (*@)(int)", "void **@", "_Complex float @"),
    *("_Complex double *@", "unsigned @ : 3", "unsigned char @ : 5", "long long @ : 33"),
    *("int @ __attribute__((aligned(16)))", "struct { int x; char y; } @", "Nameless *@"),
    *("enum Colour @ : 2", "int : 0; short @", "int (*@)[4]", "volatile short @"),
)
_C_ONLY = ("_Bool @", "_Atomic int @", "_Atomic(void *) @")
_CXX_ONLY = (
    *("bool @", "wchar_t @", "char16_t @", "Small @", "Large @", "Empty @", "int &@"),
    *("[[no_unique_address]] Empty @", "int Shape::*@", "void (Shape::*@)()"),
    *("Array<short, 3> @", "Array<long, 2> @", "decltype(nullptr) @"),
)


def random_source(random, language, structs=30):
    """Structs `S0`, `S1` and so on, each with a function that stores to its member `n`."""
    is_cxx = language == "c++"
    lines = [_PRELUDE + _CXX_PRELUDE * is_cxx]
    for number in range(structs):
        earlier = [f"S{each}" for each in random.sample(range(number), min(number, 2))]
        held = [f"struct {name} {form}" for name in earlier for form in ("@", "@", "@[2]")]
        kinds = (_COMMON, _COMMON, _RARE, _CXX_ONLY if is_cxx else _C_ONLY, held or _COMMON)
        members = [random.choice(random.choice(kinds)) for _ in range(random.randint(0, 6))]
        members = [member.replace("@", f"m{index}") for index, member in enumerate(members)]
        members.insert(random.randint(0, len(members)), random.choice(("int n", "char n")))
        attribute = random.choice(["packed", "aligned(32)", *[""] * 14])
        base = random.choice([*earlier, "Empty", "Shape", *[""] * 6]) if is_cxx else ""
        head = f"struct __attribute__(({attribute})) S{number}" + f" : {base}" * bool(base)
        lines.append(f"{head} {{ {'; '.join(members)}; }};")
        lines.append(f"void touch{number}(struct S{number} *p) {{ p->n = 1; }}")
    return "\n".join(lines)
