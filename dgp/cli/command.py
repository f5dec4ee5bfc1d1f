"""What every command does beyond click's own."""

from collections import Counter, defaultdict
from typing import Any

import click

DEFAULT_FOLDER = "dgp-results"


class Option(click.Option):
    """One that `--help` lists under a heading."""

    def __init__(self, *names: Any, heading: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.heading = heading


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click keeps the last of a repeated option, which would drop a file or a method unseen."""
        _, _, met = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(met).items():
            if count > 1 and isinstance(option, click.Option) and not option.multiple:
                raise click.UsageError(f"Give {option.opts[-1]} only once.", ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections[getattr(option, "heading", "Options")].append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)
