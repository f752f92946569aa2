"""RE2 by way of `re`. The rules are written for both, and the logs read here are short."""

import re
from types import SimpleNamespace
from typing import Any

escape = re.escape


class Options:
    Encoding = SimpleNamespace(LATIN1="latin-1")  # As `re` reads bytes.
    case_sensitive = True


class _Match:
    def __init__(self, match: re.Match[bytes]) -> None:
        self._match = match
        self.start, self.end, self.span = match.start, match.end, match.span

    def groupdict(self) -> dict[bytes, Any]:
        return {name.encode(): text for name, text in self._match.groupdict().items()}


class _Pattern:
    def __init__(self, pattern: bytes, options: Options) -> None:
        self._compiled = re.compile(pattern, 0 if options.case_sensitive else re.IGNORECASE)
        self.sub = self._compiled.sub

    def search(self, text: bytes, start: int = 0) -> _Match | None:
        match = self._compiled.search(text, start)
        return _Match(match) if match else None


class _Sieve:
    """Sieves only save time, so this one lets every pattern through."""

    def __init__(self, options: Options | None = None) -> None:
        self._count = 0

    def Add(self, pattern: bytes, options: Options | None = None) -> int:
        self._count += 1
        return self._count - 1

    def Compile(self) -> None:
        pass

    def Match(self, text: bytes, potential: bool = True) -> range:
        return range(self._count)


compile = _Pattern
Filter = _Sieve
Set = SimpleNamespace(SearchSet=_Sieve)
