"""Compile what a report writes for LaTeX."""

import os
import re
import shutil
import subprocess

import pytest


def typeset(folder, name):
    """Compile a LaTeX file, and return the characters that it prints, without the blanks. The log is out.log."""
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs pdflatex, as in Debian's texlive-latex-base")
    # TeX then lists every letter that it sets.
    start = rf"\tracingoutput1\showboxdepth99\showboxbreadth99999\input {name}"
    flags = ["-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "-jobname=out"]
    done = subprocess.run(["pdflatex", *flags, start], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    log = (folder / "out.log").read_text(errors="replace")
    assert done.returncode == 0 and "Missing character" not in log, done.stdout[-2000:]
    return "".join(re.findall(r"^\.+\\O\w\w?/\S+ (.)$", log, re.MULTILINE))
