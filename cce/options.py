"""Options that validate themselves. One declaration gives a field, a flag and a Python keyword."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, dataclass_transform

from cce import values
from cce.messages import UsageError
from cce.values import FLAG, Value

SEED = 42
DEFAULT_LANGUAGE = "en"


class Declaration(NamedTuple):
    """One option, as the command line and Python show it."""

    default: Any  # ... for an operand that must be given
    value: Value
    help: str
    section: str = "Options"  # of the help
    keyword: str = ""  # if not the field's name
    short: str | None = None  # such as -m
    is_operand: bool = False  # typed without a flag

    @property
    def flag(self) -> str:
        """As it is typed: --batch-size or, for what is on by default, --no-cache."""
        name = self.keyword.rstrip("_").replace("_", "-")
        if self.is_operand:
            return name.upper()
        return "-" + name if len(name) == 1 else f"--{'no-' * (self.default is True)}{name}"


def option(default: Any, value: Value, help: str, **more: Any) -> Any:
    """Declare a field of an `Options`."""
    return field(default=default, metadata={"option": Declaration(default, value, help, **more)})


def flag(help: str, default: bool | None = False, **more: Any) -> Any:
    """Declare a field that is on or off."""
    return option(default, FLAG, help, **more)


def group(kind: type[Options], without: Iterable[str] = ()) -> Any:
    """Declare a field that holds other options, less some that do not apply here."""
    return field(default_factory=kind, metadata={"group": kind, "without": frozenset(without)})


@dataclass_transform()
@dataclass(eq=False, repr=False)
class Options:
    """A subclass is a dataclass of `option`s, `flag`s and `group`s.

    Making one reads each value, and raises a UsageError for a wrong one or for options that clash.
    """

    # The keywords that were asked for, and so must be used. Any that is not its default is one.
    given: frozenset[str] = field(default=frozenset(), kw_only=True, compare=False, repr=False)
    # Those that another group of the same call has too, and is there to use.
    elsewhere: frozenset[str] = field(default=frozenset(), kw_only=True, compare=False, repr=False)

    def __init_subclass__(cls) -> None:
        # Generating each class's __eq__, __repr__ and __setattr__ would be a tenth of `--help`.
        dataclass(cls, eq=False, repr=False)

    def _values(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.compare}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(tuple(self._values().values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._values()})"

    def __post_init__(self) -> None:
        given = set(self.given)
        for name, declared in _own(type(self)).items():
            if (value := getattr(self, name)) is declared.default and value is not ...:
                continue
            try:
                setattr(self, name, value := declared.value.read(value))
            except ValueError as fault:
                raise UsageError(f"Invalid value for {declared.flag}: {fault}") from None
            if value != declared.default and declared.keyword not in self.elsewhere:
                given.add(declared.keyword)
        for each in dataclasses.fields(self):
            if "group" in each.metadata:
                given |= getattr(self, each.name).given
        self.given = frozenset(given)
        self.check()
        for why, keywords in self.idle().items():
            self.refuse(keywords, why)

    def check(self) -> None:
        """Raise a UsageError for options that do not go together."""

    def idle(self) -> dict[str, Iterable[str]]:
        """The keywords that would do nothing beside these options, by the end of the message.

        They may be those of reading and writing too.
        """
        return {}

    def refuse(self, keywords: Iterable[str], why: str) -> None:
        """Raise a UsageError if any of these keywords was given."""
        if found := self.given.intersection(keywords):
            raise UsageError(f"{self.declarations()[min(found)].flag} {why}")

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        """Each option by its keyword, with those of the groups."""
        return _all(cls)

    @classmethod
    def from_keywords(
        cls, keywords: Mapping[str, Any], claimed: Iterable[str] = (), **fields: Any
    ) -> Self:
        """Take the keywords that are this class's or its groups', and pass over any others.

        A keyword that two groups have goes to both, and counts as given in the first only.
        """
        elsewhere, given = frozenset(claimed), []
        claimed, own = {*claimed}, _own(cls)
        for each in dataclasses.fields(cls):
            if kind := each.metadata.get("group"):
                left = {k: v for k, v in keywords.items() if k not in each.metadata["without"]}
                fields[each.name] = kind.from_keywords(left, claimed)
                claimed |= kind.declarations().keys()
            elif (declared := own.get(each.name)) and declared.keyword in keywords:
                fields[each.name] = keywords[declared.keyword]
                given += [] if declared.keyword in elsewhere else [declared.keyword]
        return cls(**fields, given=frozenset(given), elsewhere=elsewhere)


def _own(kind: type[Options]) -> dict[str, Declaration]:
    return {
        each.name: declared._replace(keyword=declared.keyword or each.name)
        for each in dataclasses.fields(kind)
        if (declared := each.metadata.get("option"))
    }


def _all(kind: type[Options]) -> dict[str, Declaration]:
    found: dict[str, Declaration] = {}
    own = _own(kind)
    for each in dataclasses.fields(kind):
        inner = _all(each.metadata["group"]).values() if "group" in each.metadata else []
        for declared in filter(None, [own.get(each.name), *inner]):
            if declared.keyword not in each.metadata.get("without", ()):
                found.setdefault(declared.keyword, declared)
    return found


def refuse_any(faults: Mapping[str, object]) -> None:
    """Raise a UsageError with the first message whose condition holds."""
    for message, applies in faults.items():
        if applies:
            raise UsageError(message)


def others_than(chosen: str, keywords: Mapping[str, Iterable[str]]) -> dict[str, Iterable[str]]:
    """For `idle`: the keywords that belong only to other choices than this one."""
    every = {keyword for own in keywords.values() for keyword in own}
    return {f"does not apply to {chosen}": every.difference(keywords[chosen])}


def seed() -> Any:
    """Declare `--seed`."""
    return option(SEED, values.whole(0), "Seed of all random choices.")
