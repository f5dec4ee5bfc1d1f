"""What every command does beyond click's own."""

import textwrap
from collections import Counter, defaultdict
from typing import Any

import click

DEFAULT_FOLDER = "dgp-results"
HELP_ALL = "--help-all"


class Option(click.Option):
    """One that `--help` lists under a heading."""

    def __init__(self, *names: Any, heading: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.heading = heading


class Command(click.Command):
    """With `usual` options, `--help` explains those and names the rest, to fit on one screen."""

    def __init__(self, *arguments: Any, usual: str = "", **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.usual = usual.split()
        if usual:
            flag: dict[str, Any] = {"is_flag": True, "is_eager": True, "expose_value": False}
            click.option(HELP_ALL, callback=_show_all_help, hidden=True, **flag)(self)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click keeps the last of a repeated option, which would drop a file or a method unseen."""
        _, _, met = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(met).items():
            if count > 1 and isinstance(option, click.Option) and not option.multiple:
                raise click.UsageError(f"Give {option.opts[-1]} only once.", ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        brief = bool(self.usual) and not ctx.meta.get(HELP_ALL)
        sections, others = defaultdict(list), []
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                if not brief:
                    sections[getattr(option, "heading", "Options")].append(record)
                elif option.opts[-1] in self.usual:
                    sections["Options"].append(record)
                elif "--help" not in option.opts:
                    others.append(option.opts[-1])
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)
        if others:
            with formatter.section(f"More options, which {HELP_ALL} explains"):
                lines = textwrap.wrap(" ".join(others), formatter.width - 2, break_on_hyphens=False)
                formatter.write("".join(f"  {line}\n" for line in lines))


def _show_all_help(ctx: click.Context, option: click.Parameter, asked: bool) -> None:
    if asked and not ctx.resilient_parsing:
        ctx.meta[HELP_ALL] = True
        click.echo(ctx.get_help())
        ctx.exit()
