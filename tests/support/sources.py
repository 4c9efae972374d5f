"""Samples of every container, built with the tools that write them, and short ways to read them."""

import bz2
import gzip
import io
import lzma
import struct
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bcsurvey.sources.corpus import read_inputs
from bcsurvey.sources.formats.compression import zstd
from bcsurvey.sources.items import Failure, ModuleBytes, Skipped
from bcsurvey.sources.limits import Limits
from support.tools import tool

LIST = """
struct node { struct node *next; int weight; };
int total(struct node *n) { return n ? n->weight + total(n->next) : 0; }
"""
MAIN = "struct pair { short a, b; } pair; int main(void) { return pair.b++; }"
VIRTUAL = "struct Shape { virtual int sides(); }; int Shape::sides() { return 3; }"
SHADER = """--- !dxcontainer
Header: {{Hash: {hash}, Version: {{Major: 1, Minor: 0}}, PartCount: 2}}
Parts:
- {{Name: SFI0, Size: 8}}
- Name: DXIL
  Size: {size}
  Program: {{MajorVersion: 6, MinorVersion: 5, ShaderKind: 5, DXILMajorVersion: 1,
            DXILMinorVersion: 5, DXIL: {bitcode}}}
"""
HOST = "host-x86_64-unknown-linux-gnu-"
GPUS = ("hip-amdgcn-amd-amdhsa--gfx906", "hip-amdgcn-amd-amdhsa--gfx90a")
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


def items(inputs, **limits):
    return list(read_inputs(inputs, Limits(**limits)))


def modules(inputs):
    """The bytes of each module by key. Nothing may fail."""
    found = items(inputs)
    assert not [item for item in found if isinstance(item, Failure)]
    return {item.key: item.data for item in found if isinstance(item, ModuleBytes)}


def outline(found):
    """For each item, its last name and `module`, the failure's code or the skip's reason."""

    def what(item):
        if isinstance(item, ModuleBytes):
            return "module"
        return item.reason if isinstance(item, Skipped) else item.code

    return [(item.source.rpartition("/")[2], what(item)) for item in found]


def block(block_id, body=b""):
    return struct.pack("<II", 1 | block_id << 2 | 3 << 10, len(body) // 4) + body


def shell(number, size=16):
    """The top-level blocks of a module, which is all that containers see of one."""
    return b"BC\xc0\xde" + block(8, struct.pack("<I", number) * (size // 4)) + block(23, b"name")


def tar_of(members, layout=tarfile.GNU_FORMAT):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=layout) as archive:
        for name, data in members:
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return buffer.getvalue()


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members:
            archive.NameToInfo.clear()  # Or it warns of a repeated name.
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return buffer.getvalue()


def ar_of(members):
    """With GNU's table of long names."""

    def entry(name, data):
        return f"{name:48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)

    table, entries = b"", []
    for name, data in members:
        entries.append(entry(f"/{len(table)}", data))
        table += name.encode(errors="surrogateescape") + b"/\n"
    return b"!<arch>\n" + entry("//", table) + b"".join(entries)


def metal_of(functions):
    def tag(name, data):
        return name + struct.pack("<H", len(data)) + data

    listed, bitcode = struct.pack("<I", len(functions)), b""
    for name, data in functions:
        tags = tag(b"NAME", name.encode() + b"\0") + tag(
            b"OFFT", struct.pack("<16xQ", len(bitcode))
        )
        listed += struct.pack("<I", len(tags) + 8) + tags + b"ENDT"
        bitcode += data
    header = struct.pack("<4s20xQ40xQQ", b"MTLB", 88, 88 + len(listed), len(bitcode))
    return header + listed + bitcode


def bundle_of(members):
    offset = 32 + sum(24 + len(name) for name, _ in members)
    entries = b""
    for name, data in members:
        entries += struct.pack("<QQQ", offset, len(data), len(name)) + name.encode()
        offset += len(data)
    header = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(members))
    return header + entries + b"".join(data for _, data in members)


def parquet_of(contents, **options):
    count = len(contents)
    columns = {
        "content": pa.array(contents, pa.binary()),
        "license_files": [["LICENSE"]] * count,
        "package_source": [f"package{row % 2}" for row in range(count)],
        "language": ["c"] * count,
    }
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer, **{"compression": "NONE"} | options)
    return buffer.getvalue()


def build_samples(folder):
    """Fills a folder. Returns for each sample the names of the bare files that it must equal.

    None stands for a module that no tool can give as a file of its own.
    """
    folder = Path(folder)

    def run(program, *arguments):
        subprocess.run([tool(program), *arguments], cwd=folder, check=True, capture_output=True)

    def clang(output, *flags, source="list.c"):
        run(
            "clang-22", "-O1", "-g", "-fdebug-compilation-dir=.", "-c", *flags, source, "-o", output
        )

    def embedded(output, target, section=".llvmbc", source="list.c"):
        clang(output, f"--target={target}", "-Xclang", "-fembed-bitcode=all", source=source)
        dump(output, section)

    def dump(name, section):
        run("llvm-objcopy-22", f"--dump-section={section}={name}.bc", name, "unused")

    def read(name):
        return (folder / name).read_bytes()

    texts = {"list.c": LIST, "main.c": MAIN, "virtual.cpp": VIRTUAL}
    for name, text in texts.items():
        (folder / name).write_text(text)

    clang("a.bc", "-emit-llvm")
    clang("b.bc", "-emit-llvm", source="main.c")
    clang("wrapper.bc", "-emit-llvm", "--target=arm64-apple-macos13")
    split = ("-flto=thin", "-fsplit-lto-unit", "-fwhole-program-vtables", "-fvisibility=hidden")
    clang("split.o", *split, source="virtual.cpp")
    run("llvm-cat-22", "a.bc", "b.bc", "-o", "cat.bc")
    run("llvm-cat-22", "-b", "a.bc", "b.bc", "-o", "cat-b.bc")
    expected = {"a.bc": ["a.bc"], "wrapper.bc": ["wrapper.bc"]}
    expected |= {name: [None, None] for name in ("split.o", "cat.bc", "cat-b.bc")}

    for name, target, section in (
        ("elf.o", "x86_64-linux-gnu", ".llvmbc"),
        ("elf32-be.o", "powerpc-linux-gnu", ".llvmbc"),
        ("arm64.o", "arm64-apple-macos13", "__LLVM,__bitcode"),
        ("i386.o", "i386-apple-macos10.13", "__LLVM,__bitcode"),
        ("coff.obj", "x86_64-pc-windows-msvc", ".llvmbc"),
        ("mips.obj", "mipsel-pc-windows-gnu", ".llvmbc"),
        ("wasm.o", "wasm32", ".llvmbc"),
    ):
        embedded(name, target, section)
        expected[name] = [f"{name}.bc"]
    embedded("main.o", "x86_64-linux-gnu", source="main.c")
    run("ld.lld-22", "elf.o", "main.o", "-e", "main", "-o", "linked")
    clang("fat-lto.o", "--target=x86_64-linux-gnu", "-flto", "-ffat-lto-objects")
    dump("fat-lto.o", ".llvm.lto")
    clang("marker.o", "-fembed-bitcode=marker")
    clang("plain.o")
    run("llvm-lipo-22", "-create", "i386.o", "arm64.o", "-output", "universal.o")
    shader = SHADER.format(hash=[0] * 16, size=24 + len(read("b.bc")), bitcode=list(read("b.bc")))
    (folder / "shader.yaml").write_text(shader)
    run("yaml2obj-22", "shader.yaml", "-o", "shader.dxbc")
    expected |= {
        "linked": ["elf.o.bc", "main.o.bc"],
        "fat-lto.o": ["fat-lto.o.bc"],
        "marker.o": [],
        "plain.o": [],
        "universal.o": ["i386.o.bc", "arm64.o.bc"],
        "shader.dxbc": ["b.bc"],
    }

    long_name = "a_name_longer_than_sixteen.bc"
    (folder / long_name).write_bytes(read("b.bc"))
    members, held = ["a.bc", long_name, "elf.o", "plain.o"], ["a.bc", "b.bc", "elf.o.bc"]
    for kind in ("gnu", "bsd", "darwin", "coff", "bigarchive"):
        run("llvm-ar-22", "rc", f"--format={kind}", f"{kind}.a", *members)
        expected[f"{kind}.a"] = held
    run("llvm-ar-22", "rc", "--thin", "thin.a", *members)
    run("llvm-lib-22", "/out:coff.lib", "coff.obj")
    expected |= {"thin.a": held, "coff.lib": ["coff.obj.bc"]}

    bundle = ("clang-offload-bundler-22", f"--targets={HOST},{','.join(GPUS)}")
    gpu_code = ("--input=a.bc", "--input=b.bc")
    run(*bundle, "--type=bc", "--input=/dev/null", *gpu_code, "--output=bundle.bc")
    run(*bundle, "--type=bc", "--input=plain.o", *gpu_code, "--compress", "--output=ccob.bc")
    run(*bundle, "--type=o", "--input=plain.o", *gpu_code, "--output=bundled.o")
    images = [f"--image=file={n}.bc,triple=amdgcn-amd-amdhsa,arch=gfx90{n}" for n in "ab"]
    run("llvm-offload-binary-22", *images, "-o", "offload.bin")
    embed = ("-Xclang", "-fembed-offload-object=offload.bin")
    clang("offloading.o", *embed)
    clang("offloading.obj", *embed, "--target=x86_64-pc-windows-msvc")
    clang("host.bc", *embed, "-emit-llvm")
    expected["host.bc"] = ["host.bc", "a.bc", "b.bc"]
    for name in (
        "bundle.bc",
        "ccob.bc",
        "bundled.o",
        "offload.bin",
        "offloading.o",
        "offloading.obj",
    ):
        expected[name] = ["a.bc", "b.bc"]

    both = [("./lib/a.bc", read("a.bc")), ("./a.cmd", b"-O1"), ("./" + "b" * 120, read("b.bc"))]
    pairs = {
        "joined.bc": read("a.bc") + bytes(7) + read("b.bc"),
        "shaders.metallib": metal_of([("a", read("a.bc")), ("b", read("b.bc"))]),
        "gnu.tar": tar_of(both),
        "pax.tar": tar_of(both, tarfile.PAX_FORMAT),
        "stored.zip": zip_of(both, zipfile.ZIP_STORED),
        "deflate.zip": zip_of(both),
        "bzip2.zip": zip_of(both, zipfile.ZIP_BZIP2),
        "lzma.zip": zip_of(both, zipfile.ZIP_LZMA),
        "train-0.parquet": parquet_of([read("a.bc"), read("b.bc")], row_group_size=1),
        "snappy.parquet": parquet_of([read("a.bc"), read("b.bc")], compression="snappy"),
        "plain.parquet": parquet_of(
            [read("a.bc"), read("b.bc")], use_dictionary=False, data_page_version="2.0"
        ),
    }
    for suffix, compress in COMPRESSORS.items():
        pairs[f"corpus.tar.{suffix}"] = compress(pairs["gnu.tar"])
        pairs[f"{suffix}.bc"] = compress(pairs["joined.bc"])
    pairs["nested"] = gzip.compress(tar_of([("x", zip_of([("y", pairs["train-0.parquet"])]))]))
    for name, data in pairs.items():
        (folder / name).write_bytes(data)
        expected[name] = ["a.bc", "b.bc"]
    (folder / "nested.tgz").write_bytes(gzip.compress(tar_of([("gnu.a", read("gnu.a"))])))
    return expected | {"nested.tgz": held}
