"""The stores that faults are injected into, as seen from outside the product."""

import os
import shutil
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

_MOUNT = 'mount -t tmpfs -o size=16m tmpfs "$0" && echo mounted && read -r _'


class Point(NamedTuple):
    """A moment in a run: a little after it has written a file."""

    after: str
    seconds: float  # on a disk
    requests: int  # on S3, where a run is slower and its steps can be counted


def wait_until(condition, command, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition() and command.is_running and time.monotonic() < deadline:
        time.sleep(0.0005)


class DiskStore:
    def __init__(self, folder):
        self.folder, self.root, self.env = folder, str(folder), {}

    def copy_from(self, other):
        shutil.copytree(other.folder, self.folder)

    def read(self, path):
        return (self.folder / path).read_bytes()

    def stamps(self):
        """By path, something that changes whenever the file is written."""
        stats = {path: path.stat() for path in self.folder.rglob("*") if path.is_file()}
        return {str(path.relative_to(self.folder)): (stat.st_mtime_ns, stat.st_ino) for path, stat in stats.items()}

    def has(self, path):
        return (self.folder / path).exists()

    def wait_for(self, point, command):
        wait_until(lambda: self.has(point.after), command)
        time.sleep(point.seconds)


class S3Store:
    def __init__(self, proxy):
        self.proxy, self.env = proxy, proxy.env()
        self._bucket = proxy.s3.new_bucket().removeprefix("s3://")
        self.root = f"s3://{self._bucket}"

    def copy_from(self, other):
        for path in other.stamps():
            self.proxy.s3.put(f"{self.root}/{path}", other.read(path))

    def read(self, path):
        return self.proxy.s3.client.get_object(Bucket=self._bucket, Key=path)["Body"].read()

    def stamps(self):
        writes = Counter(each.key for each in self.proxy.exchanges if each.writes and each.status == 200)
        objects = self.proxy.s3.client.list_objects_v2(Bucket=self._bucket).get("Contents", ())
        return {item["Key"]: writes[item["Key"]] for item in objects}

    def has(self, path):
        return any(each.key == path and each.writes for each in self.proxy.exchanges)

    def wait_for(self, point, command):
        wait_until(lambda: self.has(point.after), command)
        count = len(self.proxy.exchanges) + point.requests
        wait_until(lambda: len(self.proxy.exchanges) >= count, command)


@contextmanager
def small_disk(folder):
    """A tmpfs in a mount namespace that ends with this block, or None where mounting is not allowed."""
    if not shutil.which("unshare"):
        yield None
        return
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", _MOUNT, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as holder:
        yield Path(f"/proc/{holder.pid}/root{folder}") if holder.stdout.readline() else None


def fill(path):
    """Take all the room that is left on the file's disk."""
    with path.open("ab", buffering=0) as file, suppress(OSError):
        usage = os.statvfs(path)
        os.posix_fallocate(file.fileno(), 0, max(1, usage.f_bavail * usage.f_frsize - (256 << 10)))
        while True:
            file.write(bytes(1 << 16))
