import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from envbuild.base.documents import Record, load_yaml, parse_yaml
from envbuild.base.errors import BadInput


class Row(Record, frozen=True):
    version: str
    size: int = 0


def test_a_version_stays_text_however_the_file_was_saved(tmp_path):
    (path := tmp_path / "rows.yaml").write_bytes(b"\xef\xbb\xbf\r\n- version: 2.10\r\n  size:\r\n\r\n")
    assert load_yaml(path, list[Row]) == [Row("2.10")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- version: 1\n- version: 2\n  size: big", r"rows.yaml, line 3 \(\[1\].size\): Expected `int`"),
        ("- version: 1\n  sise: 1", r"line 2 \(\[0\].sise\): unknown key `sise`"),
        ("- size: 1", r"line 1 \(\[0\]\): .*missing required field `version`"),
        ("- version: 1\n  version: 2", "line 2: `version` is given twice"),
        ("- version: 1\n\tsize: 1", "line 2"),
        ("# nothing", "is empty"),
        ("[" * 40 + "]" * 40, "past the limit"),
        ("- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "past the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(BadInput, match=message):
        parse_yaml(text, list[Row], "rows.yaml")


trees = st.recursive(
    st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text().filter("<<".__ne__), inner)
)


@given(trees)
def test_it_reads_what_pyyaml_writes(tree):
    assert parse_yaml(yaml.safe_dump([tree]), list, "x") == [tree]
