import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from envbuild.base.errors import CannotDo
from envbuild.fetch.index import find_file_url

JSON = "application/vnd.pypi.simple.v1+json"
LINKS = {"near.whl": "../../files/near.whl#sha256=0", "far.whl": "https://files.example/far.whl"}
PAGES = {
    "/simple/as-json/": (JSON, json.dumps({"files": [{"filename": k, "url": v} for k, v in LINKS.items()]})),
    "/simple/as-html/": ("text/html", "".join(f'<a href="{v}">\n {k}</a>' for k, v in LINKS.items())),
    "/simple/broken/": (JSON, '{"files": 3}'),
}


class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        kind, page = PAGES.get(self.path, ("text/plain", ""))
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(page.encode())


@pytest.fixture(scope="module")
def root():
    with HTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://me:secret@127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("project", ["As_JSON", "as.html"])
def test_credentials_follow_a_link_to_the_index_alone(root, project):
    assert find_file_url(f"{root}/simple", project, "near.whl") == f"{root}/files/near.whl"
    assert find_file_url(f"{root}/simple/", project, "far.whl") == LINKS["far.whl"]
    assert find_file_url(f"{root}/simple", project, "absent.whl") is None


def test_an_unknown_project_has_no_files(root):
    assert find_file_url(f"{root}/simple", "unknown", "near.whl") is None


def test_a_malformed_page_is_named(root):
    with pytest.raises(CannotDo, match="page for broken is malformed"):
        find_file_url(f"{root}/simple", "broken", "near.whl")
