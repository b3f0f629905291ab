"""The closing summary of `cladewise identify`."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from time import monotonic

from cladewise import GuideInfo, Identification
from cladewise.cli.terminal import say
from cladewise.records.errors import bulleted
from cladewise.records.identification import Thresholds


class Summary:
    def __init__(self) -> None:
        self._started = monotonic()
        self._ranks: Counter[str] = Counter()
        self._unknown = self._with_prior = self._out_of_range = 0
        self.failed: list[str] = []

    def counting(self, answers: Iterable[Identification]) -> Iterator[Identification]:
        for answer in answers:
            if answer.taxon is None:
                self.failed.append(f"{answer.photo.where}: {answer.reason}")
            elif answer.status == "unknown":
                self._unknown += 1
            else:
                self._ranks[answer.taxon.rank] += 1
            self._with_prior += answer.without_prior is not None
            self._out_of_range += bool(answer.out_of_range)
            yield answer

    def show(
        self,
        notes: Sequence[str],
        guide: GuideInfo,
        output: Path | None,
        confidence: float | None,
        as_json: bool,
    ) -> None:
        seconds, identified = monotonic() - self._started, self._ranks.total()
        total = identified + self._unknown + len(self.failed)
        usual = (guide.confidence, guide.group_confidence)
        needed = Thresholds(*usual if confidence is None else (confidence, confidence))
        say(*notes)
        if self.failed:
            say(bulleted("Failed:", self.failed))
        ranks = ", ".join(f"{count:,} to {rank}" for rank, count in self._ranks.most_common())
        say(
            f"{total:,} photo(s) in {seconds:.1f} s, at a confidence of {needed}: "
            f"{identified:,} identified{f' ({ranks})' if ranks else ''}, "
            f"{self._unknown:,} unknown, {len(self.failed):,} failed."
        )
        if self._with_prior:
            say(
                f"Place and season had a say in {self._with_prior:,}; {self._out_of_range:,} look "
                "like a taxon outside its known range or season (column out_of_range)."
            )
        if not guide.held_out:
            say("The guide is too small for cross-validation: confidence rests on defaults.")
        if output:
            say(f"The results are in {output}.")
        if as_json:
            counts = {"photos": total, "identified": identified, "unknown": self._unknown}
            rest = {"failed": len(self.failed), "ranks": self._ranks, "seconds": seconds}
            places = {"with_prior": self._with_prior, "out_of_range": self._out_of_range}
            print(
                json.dumps(counts | rest | places | {"confidence": needed.taught, "notes": notes})
            )
