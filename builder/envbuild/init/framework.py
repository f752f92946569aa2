"""Which framework a project trains with, and what its manifests and code ask of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from envbuild.base.errors import BadInput
from envbuild.init.merge import Merged, combine, disagreement, quoted
from envbuild.init.readers.declared import Declared, Stated
from envbuild.init.source_code import Code
from envbuild.manifest.tables import known_distributions, known_imports
from envbuild.matrix.frameworks import companions, frameworks, owning
from envbuild.model.environment import Framework
from envbuild.model.requirements import with_versions

_MOST_LINES_SHOWN = 3


def framework_of(distribution: str) -> Framework | None:
    """The framework that a distribution is, or goes with."""
    name: str = canonicalize_name(distribution)
    if implied := known_distributions().implies.get(name):
        return owning(Requirement(implied).name)
    name = known_distributions().meant.get(name, name)
    return owning(name) or (companions()[name].framework if name in companions() else None)


def main_framework(manifests: Sequence[Declared], code: Code, folder: str) -> Framework:
    """The one that the code imports most; between equals, the one that is declared first."""
    votes: Counter[Framework] = Counter()
    declared = [stated for manifest in manifests for stated in manifest.requirements]
    for stated in sorted(declared, key=lambda one: (not owning(one.name), one.name.endswith("-cpu"))):
        if framework := framework_of(stated.name):
            votes[framework] = 1
    if any(spec.startswith("kaldi") for manifest in manifests for spec in manifest.conda):
        votes["kaldi"] = 1
    for module in code.mentioned:
        names = (module, *known_imports().providers(module))
        # Keras, say, runs on several frameworks, so it counts for little against one that is named.
        if framework := next(filter(None, map(framework_of, names)), None):
            votes[framework] += code.weight[module] if owning(module) or module != "keras" else 1
    for stated in (stated for manifest in manifests for stated in manifest.optional if not votes):
        if framework := framework_of(stated.name):
            votes[framework] = 1
    if not votes:
        titles = ", ".join(facts.title for facts in frameworks().values())
        looked = ", ".join([*(manifest.origin for manifest in manifests), f"{len(code.files)} code files"])
        left_out = [line for manifest in manifests for line in manifest.left_out][:_MOST_LINES_SHOWN]
        raise BadInput(
            f"Found no framework ({titles}) in {folder}. Read: {looked}."
            + "".join(f" Left out: {line}." for line in left_out),
            "Run init in the project's own folder, add the framework to requirements.txt, "
            "or write an envbuild.yaml with the line `framework: torch`.",
            cause="no-framework",
        )
    return votes.most_common(1)[0][0]


def framework_statement(framework: Framework, merged: Merged, code: Code) -> Stated:
    """One requirement on the framework, whatever names it goes by. Adds to `merged.disagreements`."""
    facts = frameworks()[framework]
    said = merged.requirements | merged.constraints
    own = [said[name] for name in facts.distributions if name in said and not said[name].requirement.url]
    # Of `tensorflow` and `tensorflow-gpu`, the second is the one that was meant to train.
    own.sort(key=lambda stated: not stated.name.endswith("-gpu"))
    implied = known_distributions().implies
    own += [Stated(Requirement(implied[name]), f"{name} needs it", False) for name in implied if name in said]
    if not own:
        imports = code.needed | code.mentioned
        seen = f"{imports[facts.module]} imports it" if facts.module in imports else "other packages need it"
        own = [Stated(Requirement(facts.distributions[0]), seen, False)]
    stated, overruled = combine(own)
    merged.disagreements += [disagreement(stated, loser) for loser in overruled]
    return _for_tensorflow_1(stated, merged, code) if framework == "tensorflow" else stated


def _for_tensorflow_1(stated: Stated, merged: Merged, code: Code) -> Stated:
    share = len(code.tf1_files) / (code.tf_files or 1)
    if not code.tf_contrib and share < 1 / 4:
        return stated
    sign = (
        f"{code.tf_contrib} uses tf.contrib"
        if code.tf_contrib
        else f"{code.tf1_files[0]} uses version 1's API"
    )
    narrowed = stated.requirement.specifier & SpecifierSet("<2")
    if stated.requirement.specifier and (stated.requirement.specifier & ">=2").is_unsatisfiable():
        return stated
    if not narrowed.is_unsatisfiable():
        where = f"{stated.where}; {sign}" if stated.requirement.specifier else sign
        return replace(stated, requirement=with_versions(stated.requirement, narrowed), where=where)
    # A bot that raises pins for security leaves the code as it was.
    if share > 1 / 2:
        merged.disagreements.append(f"The code wins over {quoted(stated)}: {sign}, as most of its files do.")
        return Stated(Requirement("tensorflow<2"), f"{sign}, which wins over {quoted(stated)}", False)
    merged.disagreements.append(f"{quoted(stated)} wins, although {sign}.")
    return stated
