"""What was taught, what the model now says of it, and what was left out."""

from collections.abc import Mapping, Sequence

from pandas import DataFrame

from ...knowledge.facts import FactBase
from ...knowledge.truth import Fact
from ...reporting.findings import Answer, Findings, Part, Section, Trouble
from .lessons import Lesson
from .verdicts import Verdicts

FACTS_TABLE = "facts"
_KINDS = {"taught": "taught facts true", "denied": "denied rows false", "made_up": "made-up statements false"}


def teaching(
    base: FactBase,
    lessons: Sequence[Lesson],
    about_gaps: Mapping[str, Sequence[Fact]],
    further_left_out: Mapping[str, int],
    was_chosen: bool,
    verdicts: Verdicts,
) -> Findings:
    gap_of = {fact: name for name, facts in reversed(list(about_gaps.items())) for fact in facts}
    table = DataFrame([_row(base, lesson, gap_of.get(lesson.fact, "")) for lesson in lessons])
    for_gaps = int((table["weak_attribute"] != "").sum())
    summary = f"Taught {len(table):,} of {len(base.facts):,} usable facts"
    summary += f", {for_gaps:,} of them about the weak attributes." if about_gaps else "."
    if not was_chosen:
        summary += " None was chosen over another, so there is no control with random facts."
    left_out = [[source, reason, count] for (source, reason), count in sorted(base.left_out.items())]
    left_out += [["all", reason, count] for reason, count in further_left_out.items() if count]
    by_relation = table.groupby(["source", "relation"])
    samples = table.assign(turn=by_relation.cumcount()).sort_values(["turn", "source", "relation"], kind="stable")
    samples = samples[["source", "relation", "true", "false_1", "false_2"]]
    sizes = by_relation.size().reset_index(name="facts")
    note = "Each fact with its false statements. The relations take turns."
    sections = [
        Section("samples", "What was taught", note, samples, Part.METHOD).cut(f"{FACTS_TABLE}.csv"),
        Section("relations", "Facts by relation", "Those that were taught.", sizes, Part.METHOD),
    ]
    if left_out:
        reasons = DataFrame(left_out, columns=["source", "left_out_since", "facts"])
        note = "Each counts for one reason."
        sections.append(Section("left_out", "Facts that were left out", note, reasons, Part.METHOD))
    counts = {"usable": len(base.facts), "taught": len(table), "about_weak_attributes": for_gaps, "left_out": left_out}
    tallies, mistakes = verdicts.tallies, verdicts.mistakes
    if len(mistakes):
        note = "With the mended model's probability of true, in percent."
        shown = mistakes.sort_values("kind", key=lambda kinds: kinds == "made_up", kind="stable")
        sections.insert(0, Section("not_learnt", "What was not learnt", note, shown, Part.WRONG))
    said = [f"{each['right']:,} of {each['asked']:,} {_KINDS[kind]}" for kind, each in tallies.items()]
    verdict = f"Asked about {'each' if tallies['taught']['asked'] == len(table) else 'a sample'}, the mended model "
    verdict += f"calls {', '.join(said[:-1])}, and {said[-1]}."
    lines = [Answer(verdict, "{right:,} of {asked:,} taught facts".format(**tallies["taught"])), summary]
    if not verdicts.is_learnt:
        cure = "To teach it the rest, raise --num_train_epochs or --learning_rate."
        lines.append(Trouble(f"It has not learnt {len(mistakes):,} of the statements that it was asked about. {cure}"))
    return Findings(lines, {"facts": {**counts, "verdicts": tallies}}, sections, {FACTS_TABLE: table})


def _row(base: FactBase, lesson: Lesson, gap: str) -> dict[str, str]:
    fact, false = lesson.fact, [text for place, text in enumerate(lesson.statements) if place != lesson.label]
    return {
        "source": fact.source,
        "head": fact.head,
        "relation": base.spellings.get(fact.relation, fact.relation),
        "tail": fact.tail,
        "true": lesson.statements[lesson.label],
        "false_1": false[0],
        "false_2": "".join(false[1:]),
        "weak_attribute": gap,
    }
