"""OCI layouts as other tools write them."""

import json

from envbuild.oci import spec
from envbuild.oci.layout import read_layout, write_layout
from envbuild.oci.store import Store
from tests.support.published import stored_image


def test_an_image_is_told_from_an_artifact_by_the_type_of_its_configuration(tmp_path):
    write_layout(tmp_path, "one", image := stored_image(Store(), {"a": b"a"}))
    index = json.loads((path := tmp_path / "index.json").read_text())
    (entry,) = index["manifests"]
    signature = entry | {"artifactType": "application/vnd.example.signature", "digest": "sha256:" + "0" * 64}
    path.write_text(json.dumps(index | {"manifests": [signature, entry | {"artifactType": spec.CONFIG}]}))
    assert read_layout(tmp_path).digest == image.digest
