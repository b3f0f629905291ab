"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

GuideOption = Annotated[Path, typer.Option("--guide", metavar="GUIDE", help="The guide's file.")]
GuideArgument = Annotated[Path, typer.Argument(metavar="GUIDE", help="The guide's file.")]
Images = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER",
        help="The frames of a COCO or MegaDetector file. Default: beside it, or in 'images' there.",
    ),
]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None,
    typer.Option(help="Whether 01/02/2024 in a table is day first or month first."),
]
Speed = Annotated[
    Literal["auto", "exact"],
    typer.Option(help="auto takes the shortcuts that the examples allow; exact is plain float32."),
]
Device = Annotated[
    Literal["cpu", "cuda", "onnxruntime"],
    typer.Option(help="cuda is an NVIDIA GPU; onnxruntime is the same path on the processor."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
