"""What a reviewer has typed into a generated case and not yet accepted."""

import json
from dataclasses import dataclass
from typing import Self
from zlib import crc32

from core import generation, sets
from pages.widgets.forms import Form


@dataclass(frozen=True)
class Correction:
    set_id: int
    case: sets.SetCase
    form: Form

    @classmethod
    def of(cls, set_id: int, case: sets.SetCase) -> Self:
        return cls(set_id, case, Form(f"review:{set_id}:{case.case_id}", _texts(case)))

    def is_outdated(self) -> bool:
        """Say whether someone else has edited the case since typing began. Call it before the boxes are drawn."""
        fingerprint = crc32(json.dumps(_texts(self.case)).encode())
        return self.form.base(fingerprint) != fingerprint

    def accept(self) -> None:
        typed = {name: self.form.get(name, text) for name, text in _texts(self.case).items()}
        generation.accept(self.set_id, self.case, **typed)
        self.form.clear()


def unsaved(set_id: int) -> list[Correction]:
    """List this person's unsaved corrections, on any page of any view."""
    generated = generation.to_review(set_id, "all", limit=generation.review_counts(set_id)["all"])
    corrections = (Correction.of(set_id, each.case) for each in generated)
    return [each for each in corrections if each.form.changed]


def _texts(case: sets.SetCase) -> dict[str, str]:
    return {"query": case.query, "reference": case.reference or ""}
