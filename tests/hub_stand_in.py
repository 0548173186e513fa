"""As much of the Hub's HTTP interface as the real client needs to upload and download, on loopback."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from huggingface_hub import ModelCard

WRITER, READER = "hf_stand_in_writer", "hf_stand_in_reader"


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commits = {}  # (kind, repository) -> {commit id: {file: content}}, oldest first
        self.commit_faults = []  # for the next commits: a status, "drop", or None for no fault
        self.refused_base_models = []
        self.private = set()  # of (kind, repository)
        self.collections = {}  # slug -> the collection, as the Hub describes it
        self.item_faults = []  # for the next additions to a collection: a status, or None for no fault
        self.received = []  # each request's address and body

    def files(self, repository, kind="model"):
        return [*self.commits[kind, repository].values()][-1]


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        path = unquote(urlsplit(self.path).path)
        self.server.received.append((path, self.body))
        if self.token not in ("", WRITER, READER):
            self.answer({"error": f"Invalid token {self.token}"}, 401)
        elif path == "/api/validate-yaml":
            self.validate(json.loads(self.body)["content"])
        elif path == "/api/repos/create":
            self.create(json.loads(self.body))
        elif path == "/api/repos/delete":
            self.delete(json.loads(self.body))
        elif found := re.fullmatch(r"/api/collections(?:/([^/]+/[^/]+)(/items)?)?", path):
            self.collection(*found.groups())
        elif found := re.fullmatch(r"/api/(model|dataset|space)s/([^/]+/[^/]+)(?:/([^/]+)(?:/([^/]+)(/.*)?)?)?", path):
            self.route(*found.groups())
        elif found := re.fullmatch(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", path):
            self.route("model", found[1], "resolve", found[2], found[3])
        else:
            self.answer({}, 404)

    do_GET = do_HEAD = do_POST = do_DELETE = handle_any

    def validate(self, card):
        """The Hub wants a name for each data set of the results, and a type that could be a repository's id."""
        data = ModelCard(card).data
        datasets = [(result.dataset_name, result.dataset_type) for result in data.eval_results or ()]
        is_valid = all(name and re.fullmatch(r"([\w-]+/)?[\w.-]+", kind, re.ASCII) for name, kind in datasets)
        if not is_valid or data.base_model in self.server.refused_base_models:
            return self.answer({"errors": [{"message": "Invalid metadata"}]}, 400)
        return self.answer({})

    def create(self, asked):
        kind, name = asked.get("type", "model"), f"{asked['organization']}/{asked['name']}"
        if self.token != WRITER:
            return self.answer({"error": "No rights"}, 403)
        status = 409 if (kind, name) in self.server.commits else 200
        if status == 200 and asked.get("visibility") == "private":
            self.server.private.add((kind, name))
        self.server.commits.setdefault((kind, name), {"0" * 40: {}})
        return self.answer({"url": f"{self.server.url}/{f'{kind}s/' * (kind != 'model')}{name}"}, status)

    def delete(self, asked):
        if self.token != WRITER:
            return self.answer({"error": "No rights"}, 403)
        key = asked.get("type", "model"), f"{asked['organization']}/{asked['name']}"
        del self.server.commits[key]
        self.server.private.discard(key)
        return self.answer({})

    def collection(self, slug, items):
        """The Hub answers 409 to a second collection of one title, and to a second item of one id."""
        if self.command == "POST" and self.token != WRITER:
            return self.answer({"error": "No rights"}, 403)
        asked, collections = json.loads(self.body or "{}"), self.server.collections
        if slug is None:
            slug = f"{asked['namespace']}/{sha(asked['title'].encode())}"
            if len(asked.get("description", "")) > 150:
                return self.answer({"error": "The description is too long"}, 400)
            if slug in collections:
                return self.answer({"slug": slug}, 409)
            rest = {"lastUpdated": "2026-01-01T00:00:00.000Z", "position": 0, "theme": "blue", "upvotes": 0}
            collections[slug] = {**asked, "slug": slug, "owner": {"name": asked["namespace"]}, "items": [], **rest}
        elif items:
            item, held = asked["item"], collections[slug]["items"]
            if self.server.item_faults and (fault := self.server.item_faults.pop(0)):
                return self.answer({"error": "A fault"}, fault)
            if (item["type"], item["id"]) not in self.server.commits:
                return self.answer({"error": "No such repository"}, 404)
            if item["id"] in [each["id"] for each in held]:
                return self.answer({"error": "It is there already"}, 409)
            held.append({**item, "_id": sha(item["id"].encode()), "position": len(held)})
        return self.answer(collections[slug])

    def route(self, kind, name, action, revision, file):
        private = (kind, name) in self.server.private
        if (commits := self.server.commits.get((kind, name))) is None or (private and not self.token):
            return self.answer({}, 404, {"X-Error-Code": "RepoNotFound"})
        if action in ("auth-check", "preupload", "commit") and self.token != WRITER:
            return self.answer({"error": "No rights"}, 403)
        commit = revision if revision in commits else [*commits][-1]
        files = commits[commit]
        if action == "commit":
            return self.commit(name, commits, dict(files))
        if action == "preupload":
            # The client leaves out a file whose git id it is told, and makes no commit if none is left.
            ids = {name: sha(b"blob %d\0%b" % (len(content), content)) for name, content in files.items()}
            asked = [{**each, "oid": ids.get(each["path"])} for each in json.loads(self.body)["files"]]
            return self.answer({"files": [{**each, "uploadMode": "regular", "shouldIgnore": False} for each in asked]})
        if file and (action == "tree" or file not in files):
            return self.answer({}, 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        if action == "tree":
            return self.answer([{"type": "file", "path": n, "size": len(c), "oid": sha(c)} for n, c in files.items()])
        if action == "resolve":
            return self.answer(files[file], 200, {"ETag": f'"{sha(files[file])}"', "X-Repo-Commit": commit})
        siblings = [{"rfilename": each} for each in files]
        return self.answer({"id": name, "sha": commit, "private": private, "siblings": siblings})

    def commit(self, name, commits, files):
        if self.server.commit_faults and (fault := self.server.commit_faults.pop(0)):
            return None if fault == "drop" else self.answer({"error": "A fault"}, fault)
        for line in map(json.loads, self.body.splitlines()):
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del files[line["value"]["path"]]
        commits[commit := sha(self.body + bytes(len(commits)))] = files
        return self.answer({"commitOid": commit, "commitUrl": f"{self.server.url}/{name}/commit/{commit}"})

    def answer(self, content, status=200, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def sha(content):
    return hashlib.sha1(content).hexdigest()
