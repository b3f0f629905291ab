"""`cladewise identify`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cladewise.cli import options
from cladewise.cli.exit_codes import SOME_FAILED
from cladewise.records.errors import CladewiseError
from cladewise.records.identification import DEFAULT_CONFIDENCE


def identify(
    photos: Annotated[
        list[str],
        typer.Argument(
            help="Folders, photos, tables with a path column, COCO or MegaDetector files."
        ),
    ],
    guide: options.GuideOption,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The results. Default: standard output.")
    ] = None,
    confidence: Annotated[
        float, typer.Option(help="Answer with the deepest taxon that is at least this probable.")
    ] = DEFAULT_CONFIDENCE,
    top: Annotated[int, typer.Option(metavar="K", help="Give the K likeliest taught taxa.")] = 1,
    decide: Annotated[
        Literal["confidence", "nearest"],
        typer.Option(help="nearest answers with the least expected distance on the tree."),
    ] = "confidence",
    among: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The names that --decide nearest may answer with."),
    ] = None,
    output_format: Annotated[
        Literal["csv", "fathomnet"],
        typer.Option("--format", help="fathomnet writes annotation_id,concept_name."),
    ] = "csv",
    images: options.Images = None,
    min_detection: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="The least MegaDetector score. Default: the file's, or 0.2."
        ),
    ] = None,
    date_order: options.DateOrder = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where the guide's encoder is, if it moved.")
    ] = None,
    speed: options.Speed = "auto",
    device: options.Device = "cpu",
    as_json: options.AsJson = False,
) -> None:
    """Name each photo down to the deepest rank that can be trusted. Run it again to resume."""
    from cladewise import Guide, list_photos
    from cladewise.cli.summary import Summary
    from cladewise.cli.terminal import progress
    from cladewise.formats import results, submission

    if as_json and output is None:
        raise CladewiseError("--json prints the summary, so the results need an --output file.")
    summary = Summary()
    with progress() as update:
        opened = Guide.open(guide, encoder=encoder, device=device)
        listing = list_photos(
            photos, images=images, min_detection=min_detection, date_order=date_order
        )
        listed = [entry.photo for entry in listing.entries]
        about = opened.info()
        if output:
            results.check_output(output)
        categories = {taught.taxon: taught.taught_as for taught in about.taxa}
        is_submission = output_format == "fathomnet"
        if is_submission:
            submission.check_annotations(listed)
        answers = opened.identify_each(
            listing,
            confidence=confidence,
            top=top,
            decide=decide,
            among=among or (list(categories) if is_submission and decide == "nearest" else None),
            speed=speed,
            progress=update,
        )
        counted = summary.counting(answers)
        if is_submission:
            rows = submission.submission_rows(counted, categories, best_guess=decide != "nearest")
        else:
            columns = results.result_columns(listed, min(top, len(about.taxa)))
            rows = results.result_rows(counted, columns)
        results.write_rows(rows, output)
    summary.show(listing.notes, about, output, as_json)
    if summary.failed:
        raise typer.Exit(SOME_FAILED)
