"""The commands that take a study's folder."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from protocol.cli._datasets import Format as TextOrJson
from protocol.cli._options import Dataset, Folder, Format, Jobs, Passphrase, Target, ask_passphrase
from protocol.cli._output import show, show_validation
from protocol.errors import InputError

_PAPER = "For a paper"


def report(
    folder: Folder,
    format: Format = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here; the suffix names the format.")
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="scores, comparisons, summary, seeds, randomization, ablation, datasets, "
            "parameters, replication, methods or all.",
        ),
    ] = None,
    style: Annotated[
        str, typer.Option(metavar="NAME", help="Cells as an interval, or as plus-minus.")
    ] = "interval",
    figures: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Also write the figures, as PDF and PNG.")
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B", help="Show these models, in this order.", rich_help_panel=_PAPER
        ),
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OLD=NEW", help="Rename a model or dataset; repeat it.", rich_help_panel=_PAPER
        ),
    ] = None,
    caption: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Opens the caption.", rich_help_panel=_PAPER)
    ] = None,
    width: Annotated[
        str | None,
        typer.Option(
            metavar="column|page", help="For LaTeX in two columns.", rich_help_panel=_PAPER
        ),
    ] = None,
    ranks: Annotated[
        bool, typer.Option("--ranks", help="Add a row of mean ranks.", rich_help_panel=_PAPER)
    ] = False,
    more_models: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
) -> None:
    """Render a study's stored results, or before the opening its validation scores."""
    from protocol import sealing
    from protocol.report import Presentation, write_figures
    from protocol.report._progress import say
    from protocol.study._results import Results
    from protocol.study.record._rounds import is_only_tuned

    study = sealing.Folder.existing(folder)
    if output and study.holds(output):
        raise InputError(f"{output} is part of the study's record. Choose another file.")
    if more_models and not models:
        raise InputError(f"Give one folder. To choose models: --models {','.join(more_models)}")
    if figures is None and is_only_tuned(study):
        from protocol.study.steps._validation import tunings, validation

        if models or label or caption or width or ranks:
            say("The study is not opened, so the options for a paper have no effect yet.")
        show_validation(validation(study, tunings(study)[-1]), format, output, table)
        return
    results = Results._from_folder(study)
    known = {*results.scores["model"], *results.scores["dataset"]}
    words = [*(models or ()), *(more_models or ())]
    chosen = [
        n.strip() for it in words for n in ([it] if it in known else it.split(",")) if n.strip()
    ]
    labels = dict(_label(each, known) for each in label or ())
    asked = Presentation(style, chosen if words else None, labels, caption, width, ranks)
    show(results, format, asked, output, table)
    if figures is not None:
        say(f"Wrote {len(write_figures(results._content, figures, asked))} files to {figures}.")


def _label(text: str, known: set[str]) -> tuple[str, str]:
    """Split OLD=NEW, where both sides may hold an equals sign of their own."""
    if "=" not in text:
        raise InputError(f'--label needs OLD=NEW, as in --label mine=Ours, and got "{text}".')
    fitting = (name for name in known if text.startswith(f"{name}="))
    old = max(fitting, key=len, default=text.partition("=")[0])
    return old, text[len(old) + 1 :]


def status(
    folder: Folder,
    format: Annotated[
        TextOrJson, typer.Option(help="For people or for programs.")
    ] = TextOrJson.text,
) -> None:
    """Show where a study stands, and its timeline."""
    from protocol.report._status import status_text
    from protocol.study.record._status import status_of

    found = status_of(folder)
    typer.echo(json.dumps(found, indent=2) if format is TextOrJson.json else status_text(found))


class VerifyCommand(TyperCommand):
    """Takes several files after one --data, as a shell's pattern gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words: list[str] = []
        for word in args:
            follows = words[-2:-1] == ["--data"] or "".join(words[-1:]).startswith("--data=")
            is_other = word.startswith("-") or Path(word, "ledger.sqlite").exists()
            words += ["--data", word] if follows and not is_other else [word]
        return super().parse_args(ctx, words)


def verify(
    folder: Folder,
    receipt: Annotated[
        str | None, typer.Option(metavar="DIGEST", help="A receipt that was published earlier.")
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE...", help="The public data: files, folders or bundled names."),
    ] = None,
    code: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The public code. It is read, and not run.")
    ] = None,
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Also refit the models. This runs the study's code.")
    ] = False,
    jobs: Jobs = -1,
    passphrase: Passphrase = False,
) -> None:
    """Check a study's record and its statistics, also against the public data and code."""
    from protocol import sealing
    from protocol.study.record import _verify

    study = sealing.Folder.existing(folder)
    findings = _verify.verify(study, receipt)
    if (rerun or data or code) and not findings.problems:
        from protocol.study.review._review import review

        vault = sealing.Vault(study, ask_passphrase(passphrase))
        review(study, vault, findings, data or [], code, rerun, jobs)
    elif study.is_record or data or code:
        way = "the record is not sound" if findings.problems else "give --data FILE... --code DIR"
        findings.skipped.append(f"The data and the code are not checked: {way}.")
    typer.echo(findings.text())
    if findings.problems:
        raise typer.Exit(1)


def reopen(
    folder: Folder,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why; it goes into every report.")],
) -> None:
    """Start another round, as exploratory work."""
    from protocol import sealing
    from protocol.study.record import _rounds

    study = sealing.Folder.existing(folder)
    number = _rounds.reopen(study, reason)
    if len(_rounds.rounds_of(study)) >= number:
        typer.echo(
            f"That reason started round {number}, which is frozen. For a new round, give a new one."
        )
    else:
        typer.echo(
            f"Round {number} is open for changes. Comparisons that stay as they are keep their "
            "status. What is new on opened data is exploratory, and so is the study as a whole."
        )


def replicate(
    folder: Folder,
    data: Annotated[str, typer.Option(metavar="FILE", help="New rows, with their labels.")],
    out: Annotated[
        Path | None, typer.Option(metavar="NEW", help="The replication's own folder.")
    ] = None,
    dataset: Dataset = None,
    target: Target = None,
    jobs: Jobs = -1,
    passphrase: Passphrase = False,
    format: Format = None,
) -> None:
    """Score the frozen models on new rows, beside the original.

    This loads the study's stored models, and so runs their code.
    """
    from protocol import sealing
    from protocol.cli._plan_commands import finish
    from protocol.data import source_name
    from protocol.study.steps._replicate import replication

    study = sealing.Folder.existing(folder)
    vault = sealing.Vault(study, ask_passphrase(passphrase))
    out = out or Path("runs", source_name(data))
    finish(lambda: replication(study, vault, data, out, dataset, target), jobs, None, format)


def export(
    folder: Folder,
    dev: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the labelled development rows as CSV."),
    ] = None,
    test_features: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the unlabelled test rows as CSV.")
    ] = None,
    record: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Write the record, without data, to a folder."),
    ] = None,
    dataset: Dataset = None,
    passphrase: Passphrase = False,
) -> None:
    """Hand out rows for outside models, or the record without the data."""
    from protocol import sealing
    from protocol.report._progress import say
    from protocol.study.record._export import export_record, export_rows

    if not (dev or test_features or record):
        raise InputError("Say what to export: --dev FILE, --test-features FILE or --record OUT.")
    study = sealing.Folder.existing(folder)
    vault = sealing.Vault(study, ask_passphrase(passphrase))
    if dev or test_features:
        export_rows(study, vault, dataset, dev, test_features)
    if record:
        export_record(study, vault, record)
    say(f"Wrote {', '.join(str(path) for path in (dev, test_features, record) if path)}.")
