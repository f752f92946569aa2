"""Whatever a user and envbuild do to a folder in turn, nothing of the user's is lost."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given
from hypothesis import strategies as st

from envbuild.base.errors import BadInput
from envbuild.base.outputs import Output, Receipt

FILES = "a.json", "b c.é"
NAMES = st.sampled_from([*FILES, "wheels/1.whl", "wheels/2 *.whl"])


def put(folder, names, text):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


@given(st.lists(st.tuples(st.sampled_from(["edit", "delete", "write"]), st.sets(NAMES, max_size=3))))
def test_a_write_is_refused_just_when_the_user_has_a_file_there(steps):
    with TemporaryDirectory() as scratch:
        folder, expected = Path(scratch), {}
        output = Output(Receipt(folder, "test"), FILES, ("wheels/*.whl",))
        for number, (action, names) in enumerate(steps):
            text = f"{action} {number}"
            if action == "edit":
                put(folder, names, text)
                expected |= dict.fromkeys(names, text)
            elif action == "delete":
                for name in names & expected.keys():
                    (folder / name).unlink()
                    del expected[name]
            else:
                with suppress(BadInput), output.writing() as draft:
                    put(draft, names, text)
                if not any(held.startswith("edit") for held in expected.values()):
                    expected = dict.fromkeys(names, text)
            files = (path for path in folder.rglob("[!.]*") if path.is_file())
            assert {str(path.relative_to(folder)): path.read_text() for path in files} == expected
