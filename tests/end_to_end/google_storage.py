"""A stand-in for Google Cloud Storage, on loopback and over HTTPS.

It has one bucket, called "bucket", and only those calls of the JSON API that Arrow makes.
"""

import json
import re
import ssl
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from harness import ServesInThread

OBJECTS = "/storage/v1/b/bucket/o"
NOW = "2020-01-02T00:00:00Z"


class GoogleStorage(ServesInThread, ThreadingHTTPServer):
    """Serves for the length of a `with` block."""

    def __init__(self, certificates):
        super().__init__(("127.0.0.1", 0), Handler)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificates / "server.pem", certificates / "server.key")
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.endpoint = f"https://127.0.0.1:{self.server_address[1]}"
        self.objects, self.uploads = {}, {}
        self.times = {}  # When an object was written, if that was not NOW.
        self.refuses = lambda method: False  # It sees each request first.
        self.put, self.get = self.objects.__setitem__, self.objects.__getitem__

    def describe(self, name):
        size = str(len(self.objects[name]))
        generation = str(zlib.crc32(self.objects[name]) + 1)  # It changes with the contents.
        contents = {"size": size, "generation": generation, "updated": self.times.get(name, NOW)}
        contents["timeCreated"] = contents["updated"]
        return {"bucket": "bucket", "name": name} | contents


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, contents, headers = self.route(url.path, dict(parse_qsl(url.query)), body)
        except KeyError:
            status, contents, headers = 404, {"error": {"code": 404, "message": "Not Found"}}, {}
        contents = contents if isinstance(contents, bytes) else json.dumps(contents).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(contents)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(contents)

    do_GET = do_POST = do_PUT = do_DELETE = answer  # noqa: N815 (the base class's names)

    def route(self, path, query, body):
        store = self.server
        if store.refuses(self.command):
            return 403, {"error": {"code": 403, "message": "Forbidden"}}, {}
        if path == OBJECTS.removesuffix("/o"):
            return 200, {"name": "bucket"}, {}
        if path == OBJECTS:
            names = sorted(one for one in store.objects if one.startswith(query.get("prefix", "")))
            return 200, {"items": list(map(store.describe, names))}, {}
        if path == f"/upload{OBJECTS}":
            name = query.get("name") or json.loads(body)["name"]
            store.uploads[name] = b""
            return 200, {}, {"Location": f"{store.endpoint}/session?name={quote(name)}"}
        if path == "/session":
            return self.upload(query["name"], body)
        source, _, copy = path.removeprefix(f"{OBJECTS}/").partition("/rewriteTo/b/bucket/o/")
        name = unquote(source)
        if copy:
            store.objects[unquote(copy)] = store.objects[name]
            return 200, {"done": True, "resource": store.describe(unquote(copy))}, {}
        if self.command == "DELETE":
            del store.objects[name]
            return 204, b"", {}
        if query.get("alt") == "media":
            return self.download(store.objects[name])
        return 200, store.describe(name), {}

    def upload(self, name, chunk):
        store = self.server
        store.uploads[name] += chunk
        if self.headers["Content-Range"].endswith("/*"):
            return 308, b"", {"Range": f"bytes=0-{len(store.uploads[name]) - 1}"}
        store.objects[name] = store.uploads.pop(name)
        return 200, store.describe(name), {}

    def download(self, contents):
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            return 200, contents, {}
        first, end = int(asked[1]), min(int(asked[2] or len(contents)) + 1, len(contents))
        covered = f"bytes {first}-{end - 1}/{len(contents)}"
        return 206, contents[first:end], {"Content-Range": covered}
