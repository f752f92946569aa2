"""setup.py and setup.cfg."""

import configparser
import re
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from envbuild.errors import BadInput
from envbuild.project.readers.declared import Declared
from envbuild.project.readers.extras import add_extra
from envbuild.project.readers.pip import PipReader, logical_lines
from envbuild.project.readers.setup_script import UNKNOWN_TEXT, LinesOf, setup_arguments


def read_setup_py(path: Path, declared: Declared) -> None:
    arguments = setup_arguments(declared.text(path))
    if arguments is None:
        declared.leave_out("its requirements", "the script cannot be read without running it")
        return
    if "install_requires" in arguments and arguments["install_requires"] is None:
        declared.leave_out("install_requires", "the script computes it")
    if arguments.get("ext_modules", []) != []:
        declared.compiled.append(path.parent)
    _declare(arguments, path.parent, declared)


def read_setup_cfg(path: Path, declared: Declared) -> None:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(declared.text(path), declared.origin)
    except configparser.Error as error:
        # Its message quotes the line, which may hold a password.
        line = re.search(r"line:? +(\d+)", str(error))
        where = f"{declared.origin}, line {line[1]}" if line else declared.origin
        raise BadInput(f"Cannot read {where}: it is neither a [section] nor a setting in one.") from None
    if not parser.has_section("options"):
        return

    def section(name: str) -> dict[str, Any]:
        values = parser[name] if parser.has_section(name) else {}
        return {key.replace("-", "_"): _cfg_value(value) for key, value in values.items()}

    options = section("options")
    root = re.search(r"^\s*=\s*(\S+)", str(options.get("package_dir")), re.MULTILINE)
    options["package_dir"] = {"": root[1]} if root else {}
    options["extras_require"] = section("options.extras_require")
    _declare(section("metadata") | options, path.parent, declared)


def _cfg_value(text: str) -> object:
    if text.startswith("file:"):
        return [LinesOf(name.strip()) for name in text.removeprefix("file:").split(",")]
    # On one line, a semicolon separates requirements, unless a marker follows it.
    return text if "\n" in text else re.sub(r";(?![^;]*['\"])", "\n", text)


def _declare(arguments: dict[str, Any], folder: Path, declared: Declared) -> None:
    if isinstance(name := arguments.get("name"), str):
        declared.own_names.append(name)
    if isinstance(python := arguments.get("python_requires"), str):
        declared.want_python(python)
    layout = arguments.get("package_dir")
    root = layout.get("") if isinstance(layout, dict) else None
    declared.own_folders.append(folder / root if isinstance(root, str) else folder)
    _require(arguments.get("install_requires"), folder, declared)
    if isinstance(extras := arguments.get("extras_require"), dict):
        for key, requirements in extras.items():
            # "name:marker" is an extra with a marker, and ":marker" is required wherever the marker holds.
            extra, _, marker = str(key).partition(":")
            with add_extra(extra, declared) if extra else nullcontext(declared) as part:
                _require(requirements, folder, part, f" ; {marker}" if marker else "")


def _require(value: object, folder: Path, declared: Declared, marker: str = "") -> None:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, LinesOf):
            path = folder / item.path
            if declared.holds(path) and path.is_file():
                PipReader(declared, path.parent).file(path)
        elif isinstance(item, str):
            for _, line in logical_lines(item):
                if UNKNOWN_TEXT not in line:
                    PipReader(declared, folder).line(line if ";" in line else line + marker, declared.origin)
                elif name := re.match(r"([\w.-]+)\s*[=<>~@\[]", line):
                    declared.require(name[1], firm=False)
