"""The table of GPUs, and finding a card by whatever it is called."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from envbuild.base.documents import Record
from envbuild.matrix import lazy_table
from envbuild.model.versions import Dotted

# Sizes, boards, virtual-GPU profiles and editions, none of which changes what code a card runs.
_MEMORY = re.compile(r"(?<![a-z0-9])([0-9]{1,3}) ?(?:gi?b|g)(?![a-z0-9])|(?<=-)([0-9]{1,3})[qcab](?:me)?$")
# A virtual GPU's profile, as in A100D-40C, or A100-3-20C on a slice. Letters after the model tell its board.
_PROFILE = re.compile(r"(.*?[0-9])([a-z]{0,4})(?:-[1-7])?-[0-9]{1,3}[qcab](?:me)?")
_BOARD = re.compile(
    r"\b(?:sxm[0-9]?(?: ac)?|pci ?e|nvl|hbm[0-9]e?|dgxs|fhhl|oem|lhr|active|mig|with|max ?q|design"
    r"|dc|server|workstation|graphics|3e)\b"
)
_FILLER = re.compile(r"nvidia|geforce|tesla|grid|generation|edition|gpu|pcie$|sxm[2-6]?$")
# Words that people leave out, though they may be all that tells two cards apart.
_OPTIONAL = re.compile(r"quadro|gtx|rtx|gt|pro|pascal|ada|blackwell|laptop")


class Generation(Record, frozen=True):
    architecture: str
    cards: dict[str, int | tuple[int, ...]]
    first_driver: Dotted | None = None
    last_driver: Dotted | None = None
    arm_only: tuple[str, ...] = ()


@dataclass(frozen=True)
class GpuModel:
    name: str
    capability: str
    sizes_gib: tuple[int, ...]


capabilities = lazy_table("gpus.yaml", dict[Dotted, Generation])


@cache
def cards() -> list[GpuModel]:
    return [
        GpuModel(name, capability, sizes if isinstance(sizes, tuple) else (sizes,))
        for capability, generation in capabilities().items()
        for name, sizes in generation.cards.items()
    ]


def cards_called(typed: str) -> list[GpuModel]:
    """Every card that the name could mean, the closest first."""
    if profile := _PROFILE.fullmatch(typed.strip().lower()):
        model, board = profile.groups()
        if cards := _cards_called(model + board) or _cards_called(model):
            # The only Quadro RTX cards with profiles are Turing's. Later ones have Ada or Pro in the name.
            return cards[:1] if "rtx" not in model or board else _cards_called(f"quadro {model}") or cards
    return _cards_called(typed)


def is_arm_only(name: str) -> bool:
    """Whether the card is built into a machine with an Arm processor."""
    return any(card.name in capabilities()[card.capability].arm_only for card in cards_called(name)[:1])


@lru_cache(maxsize=256)
def _cards_called(typed: str) -> list[GpuModel]:
    model, words = _split_name(typed)
    # Many laptops have a desktop card's name, and people still call the RTX A cards Quadro.
    distinguishing = words - ({"laptop"} if model.isdigit() else {"laptop", "quadro"})
    matches = [
        (len(its_words ^ words), card)
        for card, its_model, its_words in _split_cards()
        if its_model == model and distinguishing <= its_words
    ]
    return [card for _, card in sorted(matches, key=lambda match: match[0])]


def cards_near(typed: str) -> list[str]:
    from difflib import SequenceMatcher

    model, words = _split_name(typed)
    likeness = {
        card.name: SequenceMatcher(None, model, its_model).ratio() + 0.1 * len(words & its_words)
        for card, its_model, its_words in _split_cards()
        if "laptop" in words or "laptop" not in its_words
    }
    return [name for name in sorted(likeness, key=lambda name: -likeness[name])[:3] if likeness[name] >= 0.5]


def size_in(typed: str) -> int | None:
    """The GiB that a name such as A100-SXM4-80GB states."""
    sizes = [int(gigabytes or profile) for gigabytes, profile in _MEMORY.findall(typed.lower())]
    return sizes[-1] if sizes else None


@cache
def _split_cards() -> list[tuple[GpuModel, str, frozenset[str]]]:
    return [(card, *_split_name(card.name)) for card in cards()]


def _split_name(name: str) -> tuple[str, frozenset[str]]:
    """The model, such as "2080ti", and the optional words around it."""
    spaced = re.sub(r"[^a-z0-9]+", " ", _MEMORY.sub(" ", name.lower().replace("_", "-")))
    joined = _FILLER.sub("", _BOARD.sub("", spaced).replace(" ", "")).replace("mobile", "laptop")
    return _OPTIONAL.sub("", joined), frozenset(_OPTIONAL.findall(joined))
