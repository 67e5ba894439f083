"""The answer: what each change did, and who leads against gold."""

from daydream.analysis.ranking import ranking_sentences
from daydream.report.document import Block, Section, Verdict
from daydream.report.sections.accuracy import f1_chart
from daydream.report.study import Study


def section(study: Study) -> Section:
    blocks: list[Block] = []
    if study.board is not None and (sentences := ranking_sentences(study.board)):
        blocks += [Verdict("Against gold", sentences[0], sentences[1:]), f1_chart(study.board)]
    return Section("answer", "The answer", blocks)
