"""GPU builds. `test_containers.py` compares the bytes of each container that LLVM's tools write."""

import gzip
import struct
import zlib

import pytest

from bcsurvey.sources.corpus import fetch
from bcsurvey.sources.formats.compression import zstd
from bcsurvey.sources.limits import Limits
from support.sources import GPUS, ar_of, bundle_of, items, metal_of, modules, outline, shell, tar_of
from support.tools import compile_source, run_tool

HIP = "__attribute__((device)) int second(int *p) { return p[1]; } int first(int *p) { return *p; }"
TWO_GPUS = ("-nogpulib", "-nogpuinc", "-fgpu-rdc", "--offload-arch=gfx906", "--offload-arch=gfx90a")


def compressed(bundle, version, method):
    data = (zlib.compress, zstd.compress)[method](bundle)
    sizes = {
        1: struct.pack("<I", len(bundle)),
        2: struct.pack("<II", 24 + len(data), len(bundle)),
        3: struct.pack("<QQ", 32 + len(data), len(bundle)),
    }
    return b"CCOB" + struct.pack("<HH", version, method) + sizes[version] + bytes(8) + data


@pytest.mark.parametrize("driver", ["--offload-new-driver", "--no-offload-new-driver"])
@pytest.mark.parametrize("flags", ["-c -flto -o a.o", "-S -emit-llvm -o a.ll"])
def test_a_hip_build_gives_the_host_and_each_gpu(write, driver, flags):
    run_tool("clang-22", write("a.hip", HIP.encode()), *TWO_GPUS, driver, *flags.split())
    found = items(flags.split()[-1])
    texts = [run_tool("llvm-dis-22", stdin=module.data).decode() for module in found]
    assert len(texts) == 3
    for arch in ("gfx906", "gfx90a"):
        (index,) = (n for n, module in enumerate(found) if module.source.endswith(arch))
        assert f'"target-cpu"="{arch}"' in texts[index]
    assert all(fetch(module.source, Limits()).data == module.data for module in found)


def test_an_embedded_object_is_found_at_every_bit(samples, write):
    folder, _ = samples
    binary, shifts = (folder / "offload.bin").read_bytes(), set()
    embed = ("-Xclang", f"-fembed-offload-object={folder}/offload.bin")
    for count in range(16):  # Earlier constants move it.
        source = "".join(f'char c{n}[] = "{"!" * n}"; int i{n} = {9 * n};' for n in range(count))
        host = compile_source(source, *embed)
        number = int.from_bytes(host, "little")
        shifts |= {n for n in range(8) if binary in (number >> n).to_bytes(len(host), "little")}
        held = [(folder / name).read_bytes() for name in ("a.bc", "b.bc")]
        assert list(modules(write("host.bc", host)).values()) == [host, *held]
    assert len(shifts) >= 6


def test_a_damaged_embedded_object_does_not_cost_the_host(samples, write):
    binary = (samples[0] / "offload.bin").read_bytes()
    write("bad.bin", binary[:4] + b"\7" + binary[5:])
    host = write("host.bc", compile_source("", "-Xclang", "-fembed-offload-object=bad.bin"))
    assert outline(items(host)) == [("host.bc", "module"), ("host.bc!embedded", "unsupported")]


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("method", [0, 1])
def test_joined_compressed_bundles(write, version, method):
    bundles = [bundle_of([("host", b""), ("gpu", shell(n, 400_000))]) for n in range(3)]
    first, second, third = (compressed(bundle, version, method) for bundle in bundles)
    found = modules(write("a", first + second + bytes(4000) + third))
    assert found == {key: shell(n, 400_000) for n, key in enumerate(["gpu", "gpu#2", "gpu#3"])}
    assert outline(items(write("a", first + second[:-9]))) == [
        ("a!gpu", "module"),
        ("a", "damaged-container"),
    ]


def test_they_nest(write):
    inner = bundle_of([("gpu", ar_of([("k.metallib", metal_of([("f", shell(1))]))]))])
    outer = gzip.compress(tar_of([("lib.a", ar_of([("x.o", compressed(inner, 3, 1))]))]))
    assert modules(write("all.tgz", outer)) == {"lib.a!x.o!gpu!k.metallib!f": shell(1)}


def test_a_bundle_cannot_hold_itself(write):
    bundle = bytearray(bundle_of([("gpu", shell(1))]))
    bundle[32:48] = struct.pack("<QQ", 0, len(bundle))
    assert outline(items(write("a", bundle))) == [("a", "damaged-container")]


def test_a_text_bundle_that_is_cut_short(write):
    start, end = (f"; __CLANG_OFFLOAD_BUNDLE____{mark}__" for mark in ("START", "END"))
    text = f"{start} {GPUS[0]}\r\n@a = global i8 1\r\n{end} {GPUS[0]}\r\n{start} {GPUS[1]}\r\n"
    assert outline(items(write("a.ll", text.encode("utf-16")))) == [
        (f"a.ll!{GPUS[0]}", "module"),
        ("a.ll", "damaged-container"),
    ]


def test_a_big_archive_that_loops_ends(samples, write):
    archive = bytearray((samples[0] / "bigarchive.a").read_bytes())
    first = int(archive[68:88])
    archive[first + 20 : first + 40] = b"%-20d" % first
    assert outline(items(write("a.a", archive))) == [
        ("a.a!a.bc", "module"),
        ("a.a", "damaged-container"),
    ]
