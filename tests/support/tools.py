"""LLVM's own tools, which are the oracle."""

import os
import shutil
import subprocess

import pytest


def tool(name):
    """The path of a program. Without it the test is skipped, or under CI fails."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def run_tool(name, *arguments, stdin=b""):
    """A program's standard output, as bytes. It must succeed."""
    done = subprocess.run([tool(name), *map(str, arguments)], input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def assemble(text, *flags, version=22):
    """The bitcode of IR text."""
    return run_tool(f"llvm-as-{version}", *flags, "-o", "-", stdin=text.encode())


def compile_source(source, *flags, language="c", version=22):
    """The bitcode that clang makes of source text."""
    flags = ("-x", language, "-w", "-c", "-emit-llvm", *flags, "-", "-o", "-")
    return run_tool(f"clang-{version}", *flags, stdin=source.encode())
