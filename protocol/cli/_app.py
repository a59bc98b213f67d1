"""Register the commands, and turn errors into a message and an exit status.

A command imports its work inside its function, so that `protocol --help` stays quick.
"""

import io
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from types import FrameType
from typing import Annotated, Any, NoReturn

import typer

from protocol._version import __version__
from protocol.cli._audit import audit
from protocol.cli._compare import compare
from protocol.cli._datasets import datasets
from protocol.cli._folder_commands import (
    VerifyCommand,
    export,
    reopen,
    replicate,
    report,
    status,
    verify,
)
from protocol.cli._init import init
from protocol.cli._plan_commands import demo, freeze, run, seal, tune, unseal
from protocol.errors import InputError, ProtocolError

COMMANDS: tuple[Callable[..., None], ...] = (
    *(demo, run, init, seal, tune, freeze, unseal),
    *(report, status, verify, reopen, replicate, export),
    *(audit, compare, datasets),
)


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds as Ctrl-C does."""


def build() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for command in COMMANDS:
        app.command(cls=VerifyCommand if command is verify else None)(_guarded(command))
    return app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, _terminate)
    build()(prog_name="protocol")


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"protocol {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Compare classifiers on a sealed test set, and leave proof that you did.

    Exit status: 0 done; 1 a violation of the protocol, or audit findings; 2 bad input; 3
    finished, but incomplete.
    """


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(*args: Any, **kwargs: Any) -> None:
        with _plain_errors():
            command(*args, **kwargs)

    return guarded


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except ProtocolError as error:
        _end(f"Error: {error}", 2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt as stop:
        message = "Stopped. Finished work is kept, and the same command goes on from there."
        _end(message, 143 if isinstance(stop, _Terminated) else 130)
    except BrokenPipeError:
        raise  # Typer ends quietly when the reader has gone
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        _end(f"Error: {error.strerror or error}{place}. Mend that, and run the command again.", 2)
    except MemoryError:
        _end("Error: out of memory. Use fewer jobs or less data; finished work is kept.", 2)


def _end(message: str, status: int) -> NoReturn:
    from protocol.report import terminal_safe

    typer.echo("\n".join(map(terminal_safe, message.split("\n"))), err=True)
    raise typer.Exit(status)


def _terminate(number: int, frame: FrameType | None) -> None:
    raise _Terminated
