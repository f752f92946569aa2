"""Finds one file on a Python package index (PEP 503 and PEP 691)."""

import re
from functools import cache
from urllib.parse import urljoin, urlsplit

import msgspec
import requests
from packaging.utils import canonicalize_name

from envbuild.base import http
from envbuild.base.errors import CannotDo

_JSON = "application/vnd.pypi.simple.v1+json"
_ACCEPTED = f"{_JSON}, application/vnd.pypi.simple.v1+html;q=0.5, text/html;q=0.01"


# A page can list ten thousand files, and pypi_simple takes a second to make objects of them all.
class _File(msgspec.Struct):
    filename: str
    url: str


class _Page(msgspec.Struct):
    files: list[_File]


def find_file_url(index: str, project: str, filename: str) -> str | None:
    page = _fetch_page(index, project)
    if not page or not (link := _links(page, project).get(filename)):
        return None
    url = urljoin(page.url, link).partition("#")[0]
    # The index's credentials go to its own host alone.
    parts = urlsplit(index)
    own = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/"
    return url.replace(own, f"{parts.scheme}://{parts.netloc}/", 1) if url.startswith(own) else url


@cache
def lacks_upload_times(index: str, project: str) -> bool:
    """Whether the index has the project, but does not say when its files came out (PEP 700)."""
    page = _fetch_page(index, project)
    return bool(page and not re.search(rb'upload-time"?\s*[:=]\s*"', page.content) and _links(page, project))


def _fetch_page(index: str, project: str) -> requests.Response | None:
    try:
        return _page(f"{index.rstrip('/')}/{canonicalize_name(project)}/")
    except http.FAILURES as error:
        raise http.unreachable(f"the files of {project}", index, error) from None


@http.retrying
def _page(url: str) -> requests.Response | None:
    response = http.session().get(url, headers={"Accept": _ACCEPTED}, timeout=http.timeout())
    # A bucket that may not be listed, such as PyTorch's index, says 403 of what it lacks.
    if response.status_code == 404 or (
        response.status_code == 403 and b"<Code>AccessDenied" in response.content
    ):
        return None
    response.raise_for_status()
    return response


def _links(page: requests.Response, project: str) -> dict[str, str]:
    if not page.headers.get("Content-Type", "").startswith(_JSON):
        from pypi_simple import RepositoryPage

        return {link.text: link.url for link in RepositoryPage.from_html(page.content, page.url).links}
    try:
        return {file.filename: file.url for file in msgspec.json.decode(page.content, type=_Page).files}
    except msgspec.DecodeError as error:
        message = f"The index's page for {project} is malformed: {error}."
        raise CannotDo(message, cause="source-unreachable") from None
