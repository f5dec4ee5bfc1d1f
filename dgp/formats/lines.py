"""A text file, read by the line or in large pieces."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

from dgp.errors import InputError

from .files import decoding, open_file
from .source import EVERY_FILE, ReadOptions

Value = TypeVar("Value")

MAX_LINE = 2**26  # characters: a header of four million marker names fits
PIECE = 2**22  # characters


def chosen_for(path: Path, by_file: Mapping[str, Value] | None) -> Value | None:
    """The value of an option for this file: the one under its name, or else that for all."""
    return by_file.get(path.name, by_file.get(EVERY_FILE)) if by_file else None


@dataclass(frozen=True)
class TextFile:
    """A text file, compressed or not. Every kind of line end is read as one newline."""

    path: Path
    options: ReadOptions
    errors: str = "strict"  # what to do with bytes that the encoding lacks, as for `open`
    content: str | None = None  # stands for a file that is not text, such as a sheet

    @classmethod
    def of_rows(
        cls, path: Path, options: ReadOptions, rows: Iterable[tuple[int, Iterable[str]]]
    ) -> "TextFile":
        """Present numbered rows of cells, such as a sheet's, as a tab-separated file."""
        content, last = io.StringIO(), 0
        writer = csv.writer(content, delimiter="\t", lineterminator="\n")
        for number, cells in rows:
            content.write("\n" * (number - last - 1))
            writer.writerow(" ".join(cell.splitlines()) for cell in cells)
            last = number
        return cls(path, replace(options, separator={EVERY_FILE: "\t"}), content=content.getvalue())

    def lines(self) -> Iterator[tuple[int, str]]:
        """Every line, with its number."""
        with self._open() as stream:
            for number, line in enumerate(iter(partial(stream.readline, MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise self._too_long(f"Line {number}")
                if "\0" in line:
                    raise self.undecodable()
                yield number, line

    def pieces(self, after: int) -> Iterator[str]:
        """What follows line `after`, many whole lines at a time."""
        with self._open() as stream:
            for _ in range(after):
                stream.readline(MAX_LINE + 1)
            while piece := stream.read(PIECE):
                if len(rest := stream.readline(MAX_LINE + 1)) > MAX_LINE:
                    raise self._too_long("A line")
                yield piece + rest + "\n" * (not (rest or piece).endswith("\n"))

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        if self.content is not None:
            yield io.StringIO(self.content)
            return
        encoding = chosen_for(self.path, self.options.encoding) or "utf-8-sig"
        with (
            decoding(self.path, "text"),
            open_file(self.path, "rt", encoding=encoding, errors=self.errors) as stream,
        ):
            try:
                yield stream
            except UnicodeError as error:
                raise self.undecodable() from error

    def undecodable(self) -> InputError:
        encoding = chosen_for(self.path, self.options.encoding) or "UTF-8"
        return InputError(
            f"{self.path} is not {encoding.removesuffix('-sig')} text. Save it as UTF-8 (in Excel, "
            f"'CSV UTF-8'), or set encoding, as in --encoding {self.path.name}=cp1252 or utf-16. "
            "If it is compressed, its name must say so, as in .gz."
        )

    def _too_long(self, line: str) -> InputError:
        return InputError(
            f"{line} of {self.path} is longer than the limit of {MAX_LINE:,} characters. "
            "Put the markers in rows, or convert the file to PLINK bed."
        )
