import click

from cce.cli import stream_options
from cce.cli.base import command, option, refuse_typed, section
from cce.formats.options import Output


@command()
@click.argument("model", required=False)
@option(
    "--clear",
    is_flag=True,
    help="Remove MODEL's entries or, with none named, all that were not paid for.",
)
@option("--path", "show_path", is_flag=True, help="Print the cache's folder.")
@stream_options.writes
def cache(model: str | None, clear: bool, show_path: bool, output: Output) -> None:
    """Show or clear the cached vectors and prepared models.

    \b
    Examples:
      cce cache
      cce cache --clear
      cce cache --clear openai:text-embedding-3-large

    Vectors from a hosted model are removed only when it is named. CCE_CACHE_DIR moves the cache.
    """
    from cce.files import cache_folder
    from cce.formats.write import write_records
    from cce.messages import note
    from cce.models import housekeeping

    if show_path or clear:
        refuse_typed(section("Output"), "does not apply to --path or --clear")
    if show_path:
        refuse_typed(["model", "clear"], "does not apply to --path")
        click.echo(cache_folder())
    elif clear:
        note(housekeeping.clear(model))
    elif entries := [entry for entry in housekeeping.contents() if model in (None, entry["model"])]:
        write_records(entries, output)
    elif model:
        raise click.UsageError(
            f"the cache holds nothing of {model!r}; --clear is an option, with its dashes"
        )
    else:
        note(f"{cache_folder()} holds no vectors or models")
