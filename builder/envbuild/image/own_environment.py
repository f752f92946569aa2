"""The environment that an image says it holds."""

import msgspec

from envbuild.errors import CannotDo
from envbuild.image.places import IN_IMAGE
from envbuild.matrix.environment import Environment


def parse_environment(document: bytes) -> Environment:
    """All of it or nothing: a key that is not understood may be one more check, or a limit on GPUs."""
    try:
        return msgspec.json.decode(document, type=Environment)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        message = f"This envbuild cannot read the image's {IN_IMAGE.environment}: {error}."
        raise CannotDo(message, "A newer envbuild probably made the image. Upgrade envbuild.") from None
