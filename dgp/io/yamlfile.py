"""Reading the YAML files that users write: sweeps, catalogs and cluster profiles."""

import re
from pathlib import Path
from typing import Any

import yaml

from dgp.errors import InputError

MOST_BYTES = 2_000_000
MOST_VALUES = 500_000  # with every alias expanded
CHARACTERS_PER_VALUE = 20  # a longer text counts as several
DEEPEST = 50


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is over the limit of {MOST_BYTES:,} bytes for a YAML file.")
    text = path.read_bytes()
    try:
        _check(path, text)
        content = yaml.load(text, _Loader)
    except InputError:
        raise
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} should hold keys and values, such as `datasets: [wheat]`.")
    return content


def _syntax_error(path: Path, text: bytes, error: yaml.MarkedYAMLError) -> InputError:
    number = error.problem_mark.line if error.problem_mark else 0
    line = b"".join(text.splitlines()[number : number + 1])
    is_tabbed = line.lstrip(b" ").startswith(b"\t")
    problem = "indent with spaces, not tabs" if is_tabbed else error.problem
    return InputError(f"{path} is not valid YAML at line {number + 1}: {problem}.")


def _check(path: Path, text: bytes) -> None:
    """Refuse YAML that would expand past the limits, without expanding its aliases."""
    count, sizes, opened = 0, dict[str | None, int](), []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            count += sizes.get(event.anchor, MOST_VALUES + 1)  # it is unknown inside itself
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // CHARACTERS_PER_VALUE
            count += sizes[event.anchor]
        if count > MOST_VALUES or len(opened) > DEEPEST:
            raise InputError(
                f"{path} uses an alias that is not defined, or expands past the limit of "
                f"{MOST_VALUES:,} values or {DEEPEST} levels."
            )


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """Refuse a repeated key. YAML would keep the last one, and drop a setting silently."""
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.YAMLError(f"{key.value!r} appears twice, line {key.start_mark.line + 1}")
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def whole_number(self, node: Any) -> int | str:
        """Keep codes as text. YAML would read 007 as 7, 010 as 8 and 2019_1 as 20191."""
        plain = re.fullmatch(r"[-+]?(0|[1-9]\d{0,30}|[1-9]\d{0,2}(_\d{3}){1,9})", node.value)
        return int(node.value) if plain else node.value


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.whole_number)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
