"""The seeds of fuzzing, and the mutant that each number stands for."""

import functools
import gzip
import random
import tarfile
from pathlib import Path

from support.mutation import Seed, mutated_bytes
from support.sources import build_samples, modules, tar_of
from support.tools import compile_source

_C = """
typedef struct tree { struct tree *left, *right; union { int i; float f; } u; short b : 3; } tree;
struct forest { tree trees[2]; void (*visit)(struct forest *, tree);
  enum { A, B } kind; _Atomic int n; };
static int depth(const tree *t) { return t ? 1 + depth(t->left) + t->u.i : 0; }
struct forest all;
int run(struct forest *restrict f, int n) {
  int sizes[n];
  for (int i = 0; i < n; i++) sizes[i] = depth(&f->trees[i]), f->n++;
  all = *f;
  f->visit(f, f->trees[0]);
  return f->kind == A ? sizes[0] : (long double)n / 3;
}
"""
_CXX = """
namespace n { template <class T, int N> struct Box { T *items[N]; Box *next; static int count;
  T *first() { return items[0]; } }; }
using n::Box;
struct Base { virtual ~Base(); Base *peer; };
struct Leaf : Base { Box<Leaf, 2> box; int Leaf::*field; int size(); };
int Leaf::size() {
  struct Local { Leaf *leaf; } local{box.first()};
  try { delete peer; throw 1; } catch (int n) { return [&] { return local.leaf->*field + n; }(); }
}
"""
_OPENCL = """
struct item { global struct item *next; float4 v; char tail[3]; };
kernel void step(global struct item *items, read_only image2d_t image) {
  items->next->v += items->v;
}
"""
# Small, so that most edits land on what links compare: it calls `_C`, and disagrees with it.
_MAIN = """
struct forest { struct tree { struct tree *left, *right; int u; short b; } trees[2];
  void (*visit)(); int kind, n; };
extern struct forest all;
long run();
int main(int n, char **v) { *(float *)&all.kind = n;
  return run(&all, 1L) + all.trees[n].left->u + all.kind; }
"""
_RAW = ("-O1", "-Xclang", "-disable-llvm-passes")
_MODULES = (
    (_C, "c", 22, ("-g", "-O2")),
    (_C, "c", 22, _RAW),
    (_C, "c", 22, (*_RAW, "-Xclang", "-new-struct-path-tbaa")),
    (_C, "c", 14, ("-g", *_RAW)),
    (_C, "c", 14, ("-O1",)),
    (_MAIN, "c", 22, ("-g", "-O1", "-w")),
    (_MAIN, "c", 22, ("-O1", "-w", "-flto")),
    (_MAIN, "c", 19, ("-O1", "-w")),
    (_MAIN, "c", 14, ("-O1", "-w")),
    (_CXX, "c++", 22, ("-g", "-O1", "-flto=thin")),
    (_CXX, "c++", 14, ("-g", "-O1")),
    (_OPENCL, "cl", 22, ("--target=spir64", "-O1")),
)


def write_seeds(folder, more_inputs=()):
    """Sound modules go to `modules/`, samples of every container to `containers/`."""
    folder = Path(folder)
    (folder / "modules").mkdir()
    (folder / "containers").mkdir()
    seeds = [
        compile_source(
            text, "-fdebug-compilation-dir=.", *flags, language=language, version=version
        )
        for text, language, version, flags in _MODULES
    ]
    for number, data in enumerate([*seeds, *modules(more_inputs).values()]):
        (folder / f"modules/{number:04}.bc").write_bytes(data)
    (folder / "containers.txt").write_text("\n".join(build_samples(folder / "containers")))


@functools.cache
def _seeds(folder):
    names = (folder / "containers.txt").read_text().splitlines()
    return (
        [Seed(path.read_bytes()) for path in sorted((folder / "modules").iterdir())],
        [(folder / "containers" / name).read_bytes() for name in names],
    )


def fuzz_input(folder, number):
    """The kind and the bytes of an input, which depend only on its number and the seeds."""
    seeds, containers = _seeds(folder)
    chance = random.Random(number)
    seed = chance.choice(seeds[: len(_MODULES)] if chance.random() < 0.8 else seeds)
    if (share := chance.random()) < 0.85:
        return "records", seed.mutated(chance)
    if share < 0.9:
        return "bytes", mutated_bytes(seed.data, chance)
    data = _with_tar_checksums(mutated_bytes(chance.choice(containers), chance))
    if chance.random() < 0.2:  # A stream is read by other code than a file.
        data = gzip.compress(tar_of([("x", data)]) if chance.getrandbits(1) else data, 0, mtime=0)
    return "container", data


def _with_tar_checksums(data):
    """Mends them, or no change to a header would get past its first check."""
    if data[257:262] != b"ustar":
        return data
    blocks = [data[at : at + 512] for at in range(0, len(data), 512)]
    return b"".join(
        block[:148] + b"%06o\0 " % tarfile.calc_chksums(block)[0] + block[156:]
        if len(block) == 512 and block[257:262] == b"ustar"
        else block
        for block in blocks
    )
