"""Checks the TBAA analysis and converter against LLVM 22 and clang, on the reference corpus.

    python benchmarks/tbaa_accuracy.py CORPUS WORK [validity|sizes|aliases|conversions]...

CORPUS has the parts `c`, `cxx`, their `-newtbaa` twins, `cxx-opt` and `c-clang14`.
"""

import itertools
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from bcsurvey.analyses.tbaa.queries import read_tbaa
from bcsurvey.conversion.convert import convert_tbaa
from support.surveys import tables_of
from support.tbaa import Text, opt_answers, paired_types, planned_sizes, probe
from support.tbaa_trees import FORMATS, Hierarchy
from support.tools import assemble, run_tool

OLD_PARTS, NEW_PARTS = ("c", "c-clang14", "cxx", "cxx-opt"), ("c-newtbaa", "cxx-newtbaa")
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


def score_plan(bitcode, truth, tally):
    truths = {}
    for key, sizes in planned_sizes(truth):
        truths.setdefault(key, []).append([each["size"] for each in sizes])
    for key, sizes in planned_sizes(bitcode):
        for right in truths.get(key, ()):
            is_right = [each["size"] == size for each, size in zip(sizes, right, strict=True)]
            if len(sizes) > 1:
                tally["aggregates, one module at a time", all(is_right)] += 1
            tally.update(
                (f"sizes labelled {each['size_basis']}", outcome)
                for each, outcome in zip(sizes, is_right, strict=True)
            )


def sizes(corpus, work):
    for part in ("c", "cxx"):
        for folder in (corpus / part, without_debug_info(corpus / part, work)):
            tally = Counter()
            for source, output in converted(folder, work, "size-aware"):
                truth = (corpus / f"{part}-newtbaa" / source.name).read_bytes()
                score_plan(source.read_bytes(), truth, tally)
                for ours, clangs in paired_types(Text(output.read_bytes()), Text(truth)):
                    tally["aggregates" if clangs.fields else "scalars", ours == clangs] += 1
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
    checks = {check.__name__: check for check in (validity, sizes, aliases, conversions)}
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[3:] or checks:
        checks[name](Path(sys.argv[1]), Path(sys.argv[2]))
