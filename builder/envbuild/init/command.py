"""Writes a project's envbuild.yaml."""

import os
import shutil
from copy import deepcopy
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from envbuild.base.documents import parse_yaml, read_text
from envbuild.base.errors import BadInput, CannotDo
from envbuild.base.files import write_whole
from envbuild.base.findings import Finding
from envbuild.base.terminal import say
from envbuild.init.draft import Choice, Draft, manifest_text
from envbuild.init.drift import checksum, unmentioned
from envbuild.init.hand_edits import earlier_manifest, entries_gone, keep_hand_edits, keep_name
from envbuild.init.merge import quoted
from envbuild.init.plan import ProjectFacts, plan, read_project_facts
from envbuild.manifest.compose import default_name
from envbuild.manifest.project import parse_project
from envbuild.manifest.schema import BACKUP_FILE, MANIFEST_FILE, ProjectManifest
from envbuild.matrix.hosts import Host
from envbuild.model.environment import Environment


@dataclass(frozen=True)
class Initialised:
    path: Path
    text: str
    environment: Environment
    findings: tuple[Finding, ...]


def init_project(
    folder: Path,
    host: Host,
    *,
    force: bool = False,
    loosen: bool = False,
    offline: bool = False,
    write: bool = True,
) -> Initialised:
    if not folder.is_dir():
        raise BadInput(f"There is no folder {folder}.")
    path = folder / MANIFEST_FILE
    if write and not force and os.path.lexists(path):
        raise BadInput(f"{path} exists already.", "Keep it, or write it anew with --force.")
    if path.is_dir() and not path.is_symlink():
        raise BadInput(f"{path} is a folder.", "Move it out of the way.")
    project = read_project_facts(folder.resolve())
    draft = plan(project, host, loosen=loosen)
    if not offline:
        draft = _checked_against_the_index(draft, project, host, loosen)
    _report_moves(draft)
    read = {one.name_of(file): file for one in project.manifests for file in sorted(one.files_read)}
    draft.checksums = {name: checksum(file) for name, file in read.items() if name.isprintable()}
    unnamed = parse_yaml(manifest_text(draft), ProjectManifest, str(path))
    draft.settings["name"] = Choice(default_name(unnamed, project.root.name), "the image's tag")
    # A link that came with the project could lead anywhere, so it is neither read nor written through.
    earlier = read_text(path, errors="replace") if force and path.is_file() and not path.is_symlink() else ""
    draft = _with_hand_edits(draft, earlier, project.root)
    text = manifest_text(draft)
    environment = parse_project(text, folder).environment
    # Quoted here, these are known not to be later edits.
    for stated, _ in unmentioned(project.manifests, environment, text):
        draft.left_out.append(f"{quoted(stated)}: it gave way to the choices above")
    text = manifest_text(draft)
    if write and text != earlier:
        if os.path.lexists(path):
            _report_backup(draft, _back_up(path), earlier, text)
        if path.is_symlink():
            path.unlink()
        write_whole(path, text.encode())
    return Initialised(
        path, text, environment, tuple(sorted(draft.findings, key=lambda one: one.severity == "note"))
    )


def _with_hand_edits(draft: Draft, text: str, root: Path) -> Draft:
    if not (earlier := earlier_manifest(text)):
        return draft
    keep_name(draft, earlier, root.name)
    keep_hand_edits(edited := deepcopy(draft), earlier, text)
    try:
        parse_project(manifest_text(edited), root)
    except BadInput as error:
        message = f"Your additions to {MANIFEST_FILE} do not suit the new choices. {error.message}"
        draft.tell("requirement-changed", message, "Copy those that you need from the earlier file.")
        draft.users_keys = edited.users_keys
        return draft
    return edited


def _back_up(path: Path) -> Path:
    names = (f"{BACKUP_FILE}.{number}" if number > 1 else BACKUP_FILE for number in count(1))
    backup = next(one for one in map(path.with_name, names) if not os.path.lexists(one))
    shutil.copy2(path, backup, follow_symlinks=False)
    return backup


def _report_backup(draft: Draft, backup: Path, earlier: str, text: str) -> None:
    message = f"The earlier file is kept as {backup}."
    before, after = earlier_manifest(earlier), earlier_manifest(text)
    if before and after and (gone := list(entries_gone(before, after))):
        message += f" The new one lacks: {', '.join(gone)}."
    draft.tell("requirement-changed", message, "Copy back what you still need, then delete it.", "note")


def _checked_against_the_index(draft: Draft, project: ProjectFacts, host: Host, loosen: bool) -> Draft:
    from envbuild.init.check_index import Releases, mend_by_index, python_with_most_wheels
    from envbuild.init.check_solver import mend_by_solver

    say("Checking the choices against the index (--offline skips this)")
    try:
        releases = Releases(draft)
        if python := python_with_most_wheels(draft, releases):
            draft = plan(project, host, loosen=loosen, python=python)
        mend_by_index(draft, releases)
        mend_by_solver(draft, project.root)
    except (BadInput, CannotDo) as error:
        message = f"The choices were not checked against the index. {error.message.splitlines()[0]}"
        draft.tell("not-checked", message, "`envbuild lock` checks them.", "note")
    return draft


def _report_moves(draft: Draft) -> None:
    needs = draft.constraints | draft.pip
    moves = [
        f"{was} -> {needs[name].requirement if name in needs else 'left out'}"
        for name, was in draft.moved.items()
    ]
    if moves:
        message = f"Changed so that the environment can be installed: {'; '.join(moves)}."
        draft.tell("requirement-changed", message, f"{MANIFEST_FILE} gives the reason for each.")
