"""A Site that answers as the Hugging Face Hub does for the data set org/set."""

import hashlib
import json
from collections import defaultdict
from pathlib import PurePosixPath

from support.http_server import Reply

DATA_SET = "hf://datasets/org/set"
GATED = "Access to dataset org/set is restricted. You must have access to it and be authenticated to access it."


class Hub:
    def __init__(self, site):
        self.site = site
        site.put("/api/datasets/org/set", b'{"id": "org/set"}')

    def publish(self, files, revision="main"):
        """`files` holds the content of each path."""
        folders = defaultdict(dict)
        for path, content in files.items():
            self.site.put(self.download_path(path, revision), content)
            file = PurePosixPath(path)
            folders[file.parent][path] = {
                "type": "file",
                "size": len(content),
                "oid": hashlib.sha1(content).hexdigest(),
            }
            for folder in file.parents[:-1]:
                folders[folder.parent][str(folder)] = {"type": "directory", "oid": "0"}
        for folder, entries in folders.items():
            listing = [{"path": path, **entry} for path, entry in entries.items()]
            self.site.put(str(f"/api/datasets/org/set/tree/{revision}" / folder), json.dumps(listing).encode())
        self.site.put(f"/api/datasets/org/set/revision/{revision}", b'{"id": "org/set"}')

    def gate(self):
        """Anyone may still list the data set, and read its README."""
        for path in self.site.files:
            if "/resolve/" in path and not path.endswith("README.md"):
                self.site.usual_at[path] = Reply(403, headers={"X-Error-Code": "GatedRepo", "X-Error-Message": GATED})

    def download_path(self, path, revision="main"):
        return f"/datasets/org/set/resolve/{revision}/{path}"

    @property
    def downloads(self):
        return [request for request in self.site.requests if "/resolve/" in request.path]
