"""Checks the TBAA analysis and converter against LLVM 22 and clang, on the reference corpus.

    python benchmarks/tbaa_accuracy.py CORPUS WORK [CHECK]...

CORPUS is what `corpus.py` builds, and WORK a new folder. The checks are `validity`, `aliases`,
`sizes`, `conversions` and `program`. The pairs of builds that miscompile are all in the tests.
"""

import itertools
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from bcsurvey import convert_tbaa, read_tbaa
from support.surveys import tables_of
from support.tbaa import (
    FRONT_END_ONLY,
    SIZE_AWARE,
    Text,
    judged_sizes,
    opt_answers,
    paired_types,
    probe,
)
from support.tbaa_sources import random_source
from support.tbaa_trees import FORMATS, Hierarchy
from support.tools import assemble, compile_source, run_tool

OLD_PARTS, NEW_PARTS = ("c", "c-clang14", "cxx", "cxx-opt"), ("c-newtbaa", "cxx-newtbaa")
UNTAGGED_PARTS = ("postgres", "rust")
TAGS_PER_PROBE = 100


def converted(folder, work, to):
    """The inputs of a folder with their outputs, from one conversion."""
    results = convert_tbaa(folder, work / f"{folder.name}-{to}", to=to, workers=1)
    assert all(result.status != "failed" for result in results), results
    return [(Path(result.source), result.output) for result in results]


def without_debug_info(folder, work):
    stripped = work / f"{folder.name}-no-g"
    stripped.mkdir(parents=True, exist_ok=True)
    for path in folder.iterdir():
        run_tool("opt-22", "--strip-debug", path, "-o", stripped / path.name)
    return stripped


def generated(language, work):
    """A folder of awkward random structs, and its twin in the size-aware format."""
    folders = [work / f"random-{language}{suffix}" for suffix in ("", "-newtbaa")]
    for folder, flags in zip(folders, ((), SIZE_AWARE), strict=True):
        folder.mkdir(exist_ok=True)
        for seed in range(10):
            source = random_source(random.Random(1000 + seed), language, structs=60)
            module = compile_source(source, *FRONT_END_ONLY, "-g", *flags, language=language)
            (folder / f"{seed}.bc").write_bytes(module)
    return folders[0]


def sizes(corpus, work):
    """Each module is converted alone, so that none profits from what another knows."""
    for part in (corpus / "c", corpus / "cxx", generated("c", work), generated("c++", work)):
        paths = sorted(part.iterdir())
        truths = [Text(Path(f"{part}-newtbaa", path.name).read_bytes()) for path in paths]
        for folder in (part, without_debug_info(part, work)):
            tally = Counter()
            for path, truth in zip(paths, truths, strict=True):
                source = folder / path.name
                (result,) = convert_tbaa(source, work / f"{folder.name}-alone", to="size-aware")
                for ours, clangs in paired_types(Text(result.output.read_bytes()), truth):
                    tally["aggregates" if clangs.fields else "scalars", ours == clangs] += 1
                for _, basis, is_right in judged_sizes(source.read_bytes(), truth):
                    tally[f"sizes labelled {basis}", is_right] += 1
            show(folder.name, tally)


def validity(_corpus, _work):
    for form in FORMATS:
        tally = Counter()
        for seed in range(1000, 1300):
            tree = Hierarchy(random.Random(seed), form, scalars=4, structs=3, tags=5)
            tree.break_one_operand()
            text = probe(tree.tags, tree.definitions)
            summary = tables_of(tree.bitcode(), only=["tbaa"])["tbaa"]
            # One rule has no message, and shows only in that the reader drops the tags.
            is_valid = succeeds("llvm-as-22", "-o", "-", text=text) and Text(assemble(text)).tags
            agrees = bool(is_valid) == (summary["invalid_tags"].item() == 0)
            tally["valid" if is_valid else "invalid", agrees] += 1
        show(f"generated {form}", tally)


def aliases(corpus, work):
    def compare(module, tally):
        (work / "probe.bc").write_bytes(module)
        tbaa = read_tbaa(work / "probe.bc")
        for (i, j), answer in opt_answers(module).items():
            tags = tbaa.instructions[i].tag, tbaa.instructions[j].tag
            tally["may alias" if answer else "no alias", tbaa.may_alias(*tags) == answer] += 1

    for part in OLD_PARTS + NEW_PARTS:
        tally = Counter()
        for path in sorted((corpus / part).iterdir()):
            text = Text(path.read_bytes())
            tags = sample(sorted(set(text.tags)))
            compare(assemble(probe(tags, text.definitions(tags))), tally)
        show(part, tally)
    for form in FORMATS:
        tally = Counter()
        for seed in range(40):
            tree = Hierarchy(random.Random(seed), form, tags=60)
            compare(tree.bitcode(), tally)
        show(f"generated {form}", tally)


def conversions(corpus, work):
    for part in UNTAGGED_PARTS:
        pairs = converted(corpus / part, work, "size-aware")
        show(part, Counter(("copied", is_copy(source, output)) for source, output in pairs))
    for part in OLD_PARTS + NEW_PARTS:
        to, tally = "struct-path" if part in NEW_PARTS else "size-aware", Counter()
        for source, output in converted(corpus / part, work, to):
            before, after = Text(source.read_bytes()), Text(output.read_bytes())
            tally["verifies", succeeds("llvm-as-22", "-o", "-", text=after.text)] += 1
            tally["keeps its tags", len(before.tags) == len(after.tags)] += 1
            pairs = sample(sorted(set(zip(before.tags, after.tags, strict=True))))
            old = before.answers([tag for tag, _ in pairs])
            new = after.answers([tag for _, tag in pairs])
            for pair in itertools.combinations(range(len(pairs)), 2):
                tally["same answer", old[pair] == new[pair]] += 1
                tally["no may-alias lost", new[pair] or not old[pair]] += 1
            if to == "struct-path":
                imports = succeeds("mlir-translate-22", "--import-llvm", text=after.text)
                tally["imports into MLIR", imports] += 1
        show(f"{part} to {to}", tally)


def is_copy(source, output):
    return source.read_bytes() == output.read_bytes()


def program(corpus, work):
    """GoogleTest and its samples, linked with LTO from modules of each origin in turn."""
    origins = [
        [(path, path) for path in sorted((corpus / "cxx").iterdir())],
        converted(corpus / "cxx", work, "size-aware"),
        converted(corpus / "cxx-newtbaa", work, "struct-path"),
    ]
    modules = [
        choices[number % len(origins)][1]
        for number, choices in enumerate(zip(*origins, strict=True))
        if re.match(r"gtest|sample[3678]", choices[0][0].name)
    ]
    flags = ("-flto", "-O2", "-fuse-ld=lld", "-Wl,--strip-debug")
    run_tool("clang++-22", *flags, *modules, "-o", work / "samples")
    print(len(modules), "modules:", run_tool(work / "samples").decode().splitlines()[-1])


def sample(items):
    return random.Random(0).sample(items, min(len(items), TAGS_PER_PROBE))


def succeeds(*command, text):
    return subprocess.run(command, input=text.encode(), capture_output=True).returncode == 0


def show(title, tally):
    print(title, flush=True)
    for measure in sorted({measure for measure, _ in tally}):
        right, total = tally[measure, True], tally[measure, True] + tally[measure, False]
        print(f"  {measure}: {right} of {total} ({right / total:.1%})", flush=True)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (validity, aliases, sizes, conversions, program)}
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[3:] or checks:
        checks[name](Path(sys.argv[1]), Path(sys.argv[2]))
