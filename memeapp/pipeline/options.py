"""What a user can choose about an analysis, checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from memeapp.schema.errors import UsageError
from memeapp.schema.options import PARTS, listed
from memeapp.schema.tasks import OWN, own_task
from memeapp.verdicts.rules import FlagRule, RiskRule, Rule

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Options:
    only: tuple[str, ...] = ()
    method: tuple[str, ...] = ()
    ocr: str = "default"
    ocr_languages: tuple[str, ...] = ()
    thresholds: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def given(
        cls,
        only: Names = None,
        method: Names = None,
        ocr: str = "default",
        ocr_languages: Names = None,
        thresholds: Mapping[str, float] | None = None,
    ) -> "Options":
        """From the forms that users write: any letter case, and lists or strings with commas."""
        parts = {part.lower() for part in listed(only)}
        if unknown := parts.difference(PARTS):
            raise UsageError(f'Unknown part "{min(unknown)}". Choose from: {", ".join(PARTS)}.')
        if ocr.lower() == "default" and listed(ocr_languages):
            raise UsageError("Languages are for easyocr and tesseract; the default OCR needs none.")
        for threshold in (thresholds or {}).values():
            if not 0 <= threshold <= 1:
                raise UsageError(f"A threshold lies between 0 and 1, and {threshold} does not.")
        return cls(
            tuple(part for part in PARTS if part in parts),
            tuple(name for name in listed(method) if name != "default"),
            ocr.lower(),
            listed(ocr_languages),
            dict(thresholds or {}),
        )

    def changed(self, **changes: Any) -> "Options":
        return self.given(**vars(self) | changes)

    @property
    def parts(self) -> frozenset[str]:
        return frozenset(self.only or PARTS)

    @property
    def reads(self) -> bool:
        return self.parts != {"faces"}

    @property
    def judges(self) -> bool:
        return bool(self.parts - {"text", "faces"})

    def reports(self, part: str) -> bool:
        return part == OWN or part in self.parts

    def recorded(self) -> dict[str, Any]:
        """Those that differ from the defaults, as a result gives them."""
        defaults = vars(Options())
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in vars(self).items()
            if value != defaults[name]
        }

    def with_thresholds(
        self, rules: Mapping[str, Rule], risk: RiskRule
    ) -> tuple[dict[str, Rule], RiskRule]:
        moved = dict(rules)
        for name, threshold in self.thresholds.items():
            key = rule_key(name, rules)
            if isinstance(rule := rules.get(key), FlagRule):
                moved[key] = rule.moved(threshold)
            elif name == "risk" and self.judges:
                risk = replace(risk, threshold=threshold)
            elif not self.judges:
                raise UsageError(f'"{name}" has no threshold to move, as no verdict is asked for.')
            else:
                flags = (key for key, rule in rules.items() if isinstance(rule, FlagRule))
                names = ", ".join(key.removeprefix(f"{OWN}_") for key in ("risk", *flags))
                raise UsageError(f'"{name}" has no threshold to move. These have: {names}.')
        return moved, risk


def rule_key(name: str, rules: Mapping[str, Rule]) -> str:
    """A user calls a label of their own by its plain name, and means it before any other."""
    return own if (own := own_task(name).name) in rules else name
