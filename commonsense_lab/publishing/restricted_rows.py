"""Keep the sentences that were made from CSLB's rows out of an upload. XCSLB holds those rows too.

A mended model's folder lists the facts that it was taught. That file is never uploaded, and tells what to look for.
"""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import RepoCard

from data_utils.errors import InputError

from ..knowledge.stated.taught import stored_facts
from ..runs.folder import TAUGHT_FACTS

logger = logging.getLogger(__name__)

_RESTRICTED_SOURCES = ("xcslb", "norms")  # A fact does not record which norms it came from.
_MAY_HOLD_TEXT = ("README.md", "config.json", ".jinja")  # A chat template or a config may hold a system turn.


@dataclass(frozen=True)
class RestrictedRows:
    sentences: Mapping[str, str]  # by their bare words

    @classmethod
    def of(cls, model: Path, sources: Mapping[str, Any]) -> "RestrictedRows":
        facts = stored_facts(model / TAUGHT_FACTS) if (model / TAUGHT_FACTS).is_file() else []
        # A user's own file with such a name may be a copy, whose facts cannot be told from the others.
        has_copy = any("cslb" in name.lower() and name not in ("cslb", "xcslb") for name in sources["data"])
        restricted = [fact for fact in facts if has_copy or fact.source in _RESTRICTED_SOURCES]
        texts = (text for fact in restricted for text in (fact.statement, fact.denial, fact.question) if text)
        return cls({_bare_words(text): text for text in texts})

    def without_their_widgets(self, text: str) -> str:
        """Drop each example that quotes one. A widget has the model's own reply, which may repeat what it learnt."""
        widgets = (card := RepoCard(text)).data.get("widget") or []
        if len(kept := [widget for widget in widgets if not self._quoted_in(widget)]) == len(widgets):
            return text
        logger.warning("The card goes up without its examples that quote rows which may not be redistributed.")
        card.data["widget"] = kept or None
        return str(card)

    def check(self, files: Mapping[str, Path | bytes], model: Path) -> None:
        for name, content in files.items() if self.sentences else ():
            if not name.endswith(_MAY_HOLD_TEXT):
                continue
            text = (content.read_bytes() if isinstance(content, Path) else content).decode(errors="replace")
            if sentence := self._quoted_in(text):
                raise InputError(
                    f"{model / name} quotes {sentence!r}, which comes from norms whose rows may not be redistributed. "
                    "Remove that sentence."
                )

    def _quoted_in(self, value: Any) -> str | None:
        words = _bare_words(str(value))
        return next((sentence for bare, sentence in self.sentences.items() if bare in words), None)


def _bare_words(text: str) -> str:
    """Leave out case, punctuation, Markdown and line breaks, also those that YAML or JSON spell with a backslash."""
    words = re.findall(r"[^\W_]+", re.sub(r"\\[nrt]", " ", text).casefold())
    return f" {' '.join(words)} "
