"""Tells whether a local file may have changed, without reading it."""

import os


def local_stamp(path: str, status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
