"""The work that the command line and the page share: teach, identify, export, evaluate, detect.

Each job reports to a `progress` callback. If that raises, the job stops and leaves the guide and
the output as they were; running it again resumes it.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic
from typing import Any

from cladewise.detection.finders import finder_name, open_finder, searched
from cladewise.encoders.metadata import scenes_and_times
from cladewise.encoders.resources import Resources
from cladewise.evaluation import page
from cladewise.evaluation.bound import check_max_error, error_bound, voided
from cladewise.evaluation.results import Evaluation
from cladewise.exports.export import Export, Origin
from cladewise.exports.options import ExportOptions
from cladewise.formats import output as files
from cladewise.formats.boxes.megadetector_writer import detections_document
from cladewise.formats.listing import as_listing, list_photos
from cladewise.formats.tables.cells import DateOrder
from cladewise.guide import Guide
from cladewise.prediction.frames import with_clips_sampled
from cladewise.prediction.options import IdentifyOptions
from cladewise.prediction.queries import Query, listed_queries
from cladewise.records.errors import CladewiseError
from cladewise.records.identification import Identification, Thresholds
from cladewise.records.photo import USUAL_MIN_DETECTION, FramesNote, Listing, Media
from cladewise.records.progress import Progress
from cladewise.records.taxon import NOT_WILDLIFE
from cladewise.store.database import is_guide
from cladewise.store.guide_file import Store
from cladewise.teaching.leaks import fixed_camera_advice
from cladewise.teaching.open_guide import taught_revision
from cladewise.teaching.reports import GuideInfo, TeachReport, info_of
from cladewise.teaching.revision import Revision

Answering = Callable[
    [Revision, Sequence[Query], IdentifyOptions, Progress | None],
    AbstractContextManager[Iterator[Identification]],
]
"""Where the answers are worked out: on this computer, or on a cluster."""

_FRAMES_TO_TELL_A_CAMERA = 24


@dataclass(frozen=True)
class Sources:
    """What a user points at, with the options of `list_photos`."""

    paths: Sequence[str]
    images: Path | None = None
    date_order: DateOrder | None = None

    def listing(self, options: IdentifyOptions, finds: bool) -> Listing:
        lister = as_listing if options.all_frames else list_photos
        return lister(
            self.paths,
            images=self.images,
            min_detection=options.min_detection,
            date_order=self.date_order,
            videos=finds,
        )


@dataclass
class Summary:
    """What a run of `identify` gave. `failed` are photos, and `problems` parts of the export."""

    guide: GuideInfo
    thresholds: Thresholds
    notes: list[str]
    statuses: Counter[str] = field(default_factory=Counter)
    ranks: Counter[str] = field(default_factory=Counter)
    failed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    by_people: int = 0
    with_prior: int = 0
    out_of_range: int = 0
    seconds: float = 0

    def counting(self, answers: Iterable[Identification]) -> Iterator[Identification]:
        for answer in answers:
            self.statuses[answer.status] += 1
            if answer.taxon is None:
                self.failed.append(f"{answer.photo.where}: {answer.reason}")
            elif answer.status == "identified":
                self.ranks[answer.taxon.rank] += 1
            self.by_people += answer.reviewed_by is not None
            self.with_prior += answer.without_prior is not None
            self.out_of_range += bool(answer.out_of_range)
            yield answer


def teach(
    path: Path,
    examples: Path | None,
    *,
    output: Path | None = None,
    encoder: str | None = None,
    context: bool = False,
    device: str = "cpu",
    progress: Progress | None = None,
    **lesson: Any,
) -> tuple[Guide, TeachReport]:
    """Teach the guide at `path`, which is made if need be, or else a copy of it at `output`.

    `lesson` holds the options of `Guide.teach`.
    """
    is_new, extras = (
        not path.exists(),
        ("taxonomy", "occurrences", "unlabelled", "sensitive", "not_sensitive", "find"),
    )
    has_lesson = examples is not None or any(lesson.get(name) for name in extras)
    choices = ("from_names", "accurate", "second_encoder", "untaught")
    has_lesson = has_lesson or any(lesson.get(name) is not None for name in choices)
    needs_examples = is_new and not lesson.get("from_names")
    if output:
        guide = Guide.open(path, device=device).copy(
            output, encoder=encoder, speed=lesson.get("speed", "auto"), progress=progress
        )
    elif examples is None and (
        needs_examples or not (has_lesson or Store(path).format_version == 1)
    ):
        raise CladewiseError(
            "There is nothing to teach. Give a folder or a table of examples, or else a `taxonomy` "
            "with `from_names`."
        )
    else:
        if is_new and examples and is_guide(examples):
            theirs = Store(examples).settings
            encoder, context = encoder or theirs.encoder, context or theirs.context
        is_new = is_new and _created(path, encoder, context, device)
        guide = Guide.open(path, encoder=encoder, device=device)
    try:
        if context and not guide.info().context:
            raise CladewiseError(f"{path} was started without `context`. Teach a new guide.")
        if output and not has_lesson:
            return guide, TeachReport(0, 0, (), (), ())
        return guide, guide.teach(examples or (), progress=progress, **lesson)
    except BaseException:
        if output or (is_new and not guide.examples()):
            guide.path.unlink(missing_ok=True)
        raise


def prepare_review(
    path: Path,
    sources: Sources,
    options: IdentifyOptions,
    taxonomy: Path | None,
    find: str | None,
    encoder: str | None,
    device: str,
    progress: Progress | None,
) -> tuple[Guide, Listing]:
    """The photos to review, and the guide, which is made if need be and given any checklist."""
    listing = sources.listing(options, bool(find or (path.exists() and Store(path).settings.find)))
    if not path.exists() and _created(path, encoder, False, device):
        listing = replace(
            listing, notes=(f"Started {path}, which knows nothing yet.", *listing.notes)
        )
    guide = Guide.open(path, encoder=encoder, device=device)
    if taxonomy or find:
        guide.teach(taxonomy=taxonomy, find=find, progress=progress)
    return guide, listing


def _created(path: Path, encoder: str | None, context: bool, device: str) -> bool:
    try:
        Guide.create(path, encoder=encoder, context=context, device=device)
    except CladewiseError:
        if not path.exists():
            raise
        return False  # Another command has just made it.
    return True


@contextmanager
def _here(
    revision: Revision,
    queries: Sequence[Query],
    options: IdentifyOptions,
    progress: Progress | None,
) -> Iterator[Iterator[Identification]]:
    yield (answer for _, answer in revision.identify(queries, options, progress))


def identify(
    guide: Guide,
    sources: Sources,
    options: IdentifyOptions,
    exporting: ExportOptions,
    *,
    max_error: float | None = None,
    answering: Answering | None = None,
    progress: Progress | None = None,
) -> Summary:
    """Identify and export, all on the revision that the guide has at the start."""
    started = monotonic()
    if max_error is not None:
        check_max_error(max_error, options)
        _check_answers_are_kept(exporting)
    revision = taught_revision(guide, options.speed)
    info = info_of(revision.store, revision.taxonomy)
    finds = bool(options.find or revision.settings.find)
    is_nearest = options.decide == "nearest"
    origin = Origin(sources.paths, info, options.top, not is_nearest, finds, sources.date_order)
    export = Export.of(exporting, origin)
    options = replace(options, all_frames=options.all_frames or finds or export.needs_all_frames)
    listing = export.prepare(sources.listing(options, finds))
    notes = [
        note for note in listing.notes if not (options.all_frames and isinstance(note, FramesNote))
    ]
    if exporting.format == "fathomnet" and is_nearest and options.among is None:
        options = replace(
            options, among=[own for own in revision.tree.taxa if own not in NOT_WILDLIFE]
        )
    if max_error is not None:
        bound = error_bound(revision, options, max_error, progress)
        options = replace(options, confidence=bound.confidence, prior=bound.prior)
        notes.append(bound.statement)
    thresholds = Thresholds(*revision.settings.thresholds).unless_given(options.confidence)
    summary = Summary(info, thresholds, notes)
    queries = listed_queries(listing, options.all_frames)
    options = options.resolved(revision.taxonomy)
    with (answering or _here)(revision, queries, options, progress) as answers:
        summary.problems = export.write(answers, summary.counting)
    summary.notes += export.notes
    if not finds:
        first = [query.photo for query in queries[:_FRAMES_TO_TELL_A_CAMERA] if not query.photo.box]
        summary.notes += fixed_camera_advice(
            first, scenes_and_times(first, revision.resources.cache)[0]
        )
    summary.seconds = monotonic() - started
    return summary


def _check_answers_are_kept(exporting: ExportOptions) -> None:
    """A bound is on each photo's own answer, so the export must not put another in its place."""
    if exporting.burst is not None:
        raise voided("`burst`", "gives a photo its neighbours' answer")
    if exporting.independence is not None:
        raise voided("`independence`", "counts records and not photos")
    if exporting.format == "fathomnet":
        raise voided("`format` fathomnet", "writes the best guess however unsure it is")


def evaluate(guide: Guide, output: Path | None, **options: Any) -> tuple[Evaluation, Path]:
    """Evaluate with the options of `Guide.evaluate`, and write the report, by default beside it."""
    output = output or guide.path.with_name(f"{guide.path.stem}-report.html")
    page.check_output(output)
    evaluation = guide.evaluate(**options)
    page.write(evaluation.as_html(), output)
    return evaluation, output


def detect(
    sources: Sources,
    find: str,
    output: Path | None,
    device: str = "cpu",
    progress: Progress | None = None,
) -> tuple[Counter[str], list[str]]:
    """Write a MegaDetector file. Returns how many files show each kind, and those that failed."""
    name = finder_name(find)
    if output:
        files.check_file(output, r'\{"info": \{"format_version": "[\d.]+", "detector": "Cladewise ')
    finder = open_finder(name, Resources(device))
    listing = sources.listing(IdentifyOptions(all_frames=True), finds=True)
    frames = with_clips_sampled(Query(media.whole) for media in listing.media)
    found = searched(finder, [frame.photo for frame in frames], progress)
    document = detections_document(found, f"Cladewise {Path(name).name}")
    files.write_text([json.dumps(document)], output)
    kinds: dict[str, set[str]] = {}
    for media in found:
        kinds.setdefault(media.whole.path, set()).update(_kinds_in(media))
    counts = Counter(kind for own in kinds.values() for kind in own or ["empty"])
    return counts, [f"{own.whole.path}: {own.whole.problem}" for own in found if own.whole.problem]


def _kinds_in(media: Media) -> set[str]:
    if media.detections is None:
        return {"failed"}
    return {found.kind for found in media.detections if found.score >= USUAL_MIN_DETECTION}
