"""Writes the JSON schema of envbuild.yaml, for editors, from the record that reads the file."""

import json
from pathlib import Path

import msgspec

from envbuild.manifest.schema import ProjectManifest

SCHEMA = Path(__file__).parents[1] / "docs/envbuild.schema.json"


def schema_text() -> str:
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **msgspec.json.schema(ProjectManifest),
    }
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    SCHEMA.write_text(schema_text())
