"""Keep a user's text as text in Markdown and in LaTeX. The page's buttons get the same rules from `rules_for`."""

import re
import unicodedata
from typing import Any

from ..runs.spreadsheets import FORMULA

# These patterns are also read by JavaScript. An underscore between two letters or digits has no meaning in Markdown.
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|~&$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_TEX_PAIRS = re.compile(r"([-',])(?=\1)")  # TeX would join such a pair into one sign.
_TEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "_&%#{}"},
    **{sign: f"{{{sign}}}" for sign in "[*"},  # At the start of a row, they would be options of the line break.
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "$": r"\ensuremath{\$}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\symbol{34}}", "`": r"\`{}"},
    **{"→": r"\ensuremath{\rightarrow}", "…": r"\dots{}"},
}
# Beyond ASCII, LaTeX needs no package for these letters, dashes and quotes, or for a letter with one of these accents.
_TEX_LETTERS = "ßæÆœŒøØłŁ\u2013\u2014\u2018\u2019\u201c\u201d"
_TEX_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_TEX_FILE = r"""% Compile this alone, or \input it. <needs>
\expandafter\ifx\csname @nodocument\endcsname\relax \def\tableend{}\else
  \documentclass{article}<packages>\pagestyle{empty}\def\tableend{\end{document}}\begin{document}
\fi
% A letter that LaTeX's own fonts lack is printed as its code. If your fonts have it, define this to be #1.
\providecommand{\tableletter}[2]{[U+#2]}
<table>
\tableend
"""
_FLOAT = r"""\begin{table}[htbp]
\centering
\sbox0{\begin{tabular}{<columns>}
\hline
<head> \\
\hline
<body> \\
\hline
\end{tabular}}
\ifdefined\resizebox \ifdim\wd0>\linewidth \sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi
\usebox0
\caption[{<title>}]{<caption>}
\end{table}"""
_OVER_PAGES = r"""{\footnotesize\setlength{\tabcolsep}{3pt}\setlength{\LTcapwidth}{\linewidth}
\begin{longtable}{<columns>}
\caption[{<title>}]{<caption>} \\
\hline
<head> \\
\hline
\endfirsthead
\hline
<head> \\
\hline
\endhead
<body> \\
\hline
\end{longtable}}"""


def filled(frame: str, **parts: str) -> str:
    """Put each part in its place, such as `<head>`. What a part holds is never taken for another place."""
    return re.sub(r"<(\w+)>", lambda place: parts[place[1]], frame)


# Each frame has places for `columns`, `head`, `body`, `title` and `caption`.
SHORT_TEX = filled(
    _TEX_FILE,
    needs="It needs no package, but graphicx lets a wide table shrink.",
    packages=r"\usepackage{graphicx}",
    table=_FLOAT,
)
_LONG_TEX = filled(
    _TEX_FILE,
    needs="It needs the packages array and longtable.",
    packages=r"\usepackage{array,longtable}\usepackage[landscape,margin=15mm]{geometry}",
    table=_OVER_PAGES,
)


def markdown_text(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.split()))


def tex_text(text: str) -> str:
    written = "".join(map(_tex_character, unicodedata.normalize("NFC", " ".join(text.split()))))
    return _TEX_PAIRS.sub(r"\1{}", written)


def rules_for(text: str) -> dict[str, Any]:
    """Return what the page's script needs in order to write any part of `text` as these functions would."""
    characters = {each: _tex_character(each) for each in sorted(set(unicodedata.normalize("NFC", text)))}
    return {
        "formula": FORMULA.pattern,
        "markdownSigns": _MARKDOWN_SIGNS.pattern,
        "texPairs": _TEX_PAIRS.pattern,
        "texCharacters": {each: written for each, written in characters.items() if written != each},
        "shortTex": SHORT_TEX,
        "longTex": _LONG_TEX,
    }


def _tex_character(character: str) -> str:
    base, *accents = list(unicodedata.normalize("NFD", character))
    is_accented = ord(character) < 0x180 and base.isascii() and len(accents) == 1 and accents[0] in _TEX_ACCENTS
    if " " <= character <= "~" or is_accented or character in _TEX_LETTERS or character in _TEX_SIGNS:
        return _TEX_SIGNS.get(character, character)
    return rf"\tableletter{{{character * character.isprintable()}}}{{{ord(character):04X}}}"
