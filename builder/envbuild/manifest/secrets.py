"""Recognises secrets in files, variables and URLs, by patterns and matrices/projects/secrets.yaml."""

import re
from functools import cache
from pathlib import PurePath
from urllib.parse import urlsplit

from envbuild.base.documents import Record
from envbuild.base.terminal import without_credentials
from envbuild.matrix import lazy_table
from envbuild.model.requirements import matches

_PRIVATE_KEY = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|PuTTY-User-Key-File-\d|AGE-SECRET-KEY-1"
_GIT_TOKENS = ("ghp_", "gho_", "ghs_", "github_pat_", "glpat-")
_TOKEN_STARTS = ("hf_", "api_org_", "sk-", "pypi-", "npm_", "xox", *_GIT_TOKENS)
# The lookaheads pass over placeholders such as hf_xxxx.
_TOKEN = (
    rf"(?<![\w/+-])(?:{'|'.join(_TOKEN_STARTS)})"
    r"(?=[\w-]{0,99}[a-z])(?=[\w-]{0,99}[A-Z])[\w-]{20,}|\bA[KS]IA(?!\w*EXAMPLE)[A-Z0-9]{16}\b"
)
_LOGIN = r"client-key-data\"?:|aws_secret_access_key *= *[\w/+]{40}|\"auths\" *: *\{"
_SECRET_TEXT = re.compile(f"{_PRIVATE_KEY}|{_TOKEN}|{_LOGIN}")
# Looking for these first is much faster.
_SECRET_MARKERS = (*_TOKEN_STARTS, "KEY", "PuTTY", "AKIA", "ASIA", "-key-data", "_access_key", '"auths"')
_LOGIN_SETTING = re.compile(r"https?://[^/\s]+@|(?i:password|token|extraheader) *[=:]")
_SECRET_NAME = re.compile(
    r"TOKEN(?!IZER)|SECRET|PASS|PWD|CRED|AUTH|PRIVATE|COOKIE|KEY|(?<![A-Z])(PAT|PW|PIN|DSN|SAS)(?![A-Z])",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"[a-z][\w+]{0,20}://[^\s'\"`]+")
# conda's /t/TOKEN/, and the long random folder that private indexes are served under.
_SECRET_FOLDER = re.compile(
    r"(?<=/t/)[\w-]{8,}(?=/)|(?<=/)(?=[\w-]*\d)(?=[\w-]*[a-z][A-Z])[\w-]{16,}(?![^/])|(?<=/)[0-9a-f]{32,}(?![^/])"
)
_HARMLESS_PARAMETER = re.compile(r"(raw|dl|download|inline|ref|ref_type|rev|sha|at|format|version|path)=")


class Secrets(Record, frozen=True):
    folders: tuple[str, ...]
    files: tuple[str, ...]
    templates: tuple[str, ...]
    keys_or_certificates: tuple[str, ...]
    may_hold_logins: tuple[str, ...]
    harmless_variables: tuple[str, ...]
    variables_of_the_old_system: tuple[str, ...]


_secret_table = lazy_table("projects/secrets.yaml", Secrets)


def holds_secret(text: str) -> bool:
    return any(start in text for start in _SECRET_MARKERS) and bool(_SECRET_TEXT.search(text))


def is_secret_folder(name: str) -> bool:
    return name in _secret_table().folders


def is_secret_file(path: PurePath, text: str) -> bool:
    """By its name. `text` is its start, for the kinds of file that only sometimes hold a secret."""
    known = _secret_table()

    def among(patterns: tuple[str, ...]) -> bool:
        return bool(_path_ends(patterns).match("/".join(reversed(path.parts[-2:])).lower() + "/"))

    if among(known.keys_or_certificates):
        return "PRIVATE KEY" in text or not re.search(r"-----BEGIN (CERTIFICATE|PUBLIC KEY)", text)
    if among(known.may_hold_logins):
        return bool(_LOGIN_SETTING.search(text))
    return among(known.files) and not among(known.templates)


@cache
def _path_ends(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """For "file/folder/". One expression, as it is asked about every file of a project."""
    ends = ("/".join(reversed(pattern.split("/"))) for pattern in patterns)
    return re.compile("|".join(re.escape(end).replace(r"\*", "[^/]*") + "/" for end in ends))


def is_secret_name(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable))


def is_harmless(variable: str, value: str) -> bool:
    """A setting that libraries are known to read, or a mere switch."""
    known = _secret_table()
    if is_secret_name(variable) or holds_secret(value) or "://" in value:
        return False
    is_switch = re.fullmatch(r"\d{1,3}|true|false|yes|no|on|off", value, re.IGNORECASE)
    return matches(variable, known.harmless_variables) or (
        bool(is_switch) and not matches(variable.upper(), known.variables_of_the_old_system)
    )


def public_addresses(text: str) -> str:
    """Its addresses without their logins, and with only the parameters that are known to be harmless."""

    def public(found: re.Match[str]) -> str:
        address, sign, fragment = found[0].partition("#")
        address, _, query = address.partition("?")
        kept = "&".join(filter(_HARMLESS_PARAMETER.match, query.split("&")))
        return f"{address}{'?' * bool(kept)}{kept}{sign}{fragment}"

    return _ADDRESS.sub(public, without_credentials(text))


def has_token(address: str) -> bool:
    return holds_secret(address.replace("/", " ")) or bool(re.search(r"://[^/]+/t/[\w-]{8,}/", address))


def has_secret_folder(index: str) -> bool:
    return has_token(index) or bool(_SECRET_FOLDER.search(urlsplit(index).path))


def redacted(text: str) -> str:
    """Hides secrets in a project's text. Truncate only afterwards, or half a secret goes unrecognised."""
    text = _ADDRESS.sub(lambda found: _SECRET_FOLDER.sub("***", found[0]), public_addresses(text))
    text = re.sub(
        r"\b([\w-]{1,80})=(?!=)\S+", lambda one: f"{one[1]}=***" if is_secret_name(one[1]) else one[0], text
    )
    return re.sub(_TOKEN.removeprefix(r"(?<![\w/+-])"), "***", text)
