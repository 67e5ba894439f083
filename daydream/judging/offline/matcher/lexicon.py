"""General words of code review. The lists are model-written, and were drawn from no data set."""

from pathlib import Path

STOP_WORDS = """
a about above after again against all also although always am an and another any are as at be because been
being below between both but by can could did do does doing done down due during e each eg either else etc
even ever every for from further g get gets had has have having he here how however i ie if in into is it its
itself just let like likely may me might more most much must my now of off on once one only onto or other our
out over own per possibly potential potentially probably rather s same shall she should since so some still
such t than that the their them then there therefore these they this those though through thus to too under
until up upon us very via was we were what when whenever where whereas whether which while who whose why will
with within would yet you your
"""

# Words that fit nearly any finding, and so say little about which defect is meant.
COMMON_WORDS = """
actual actually add added affect allow appear application apply argument avoid before behavior behaviour block
break bug call called caller case cause change check class code condition consider contain correct correctly
create critical current currently data defined different directly ensure error exist existing expect expected
explicit fail failure field file fix function handle handling happen implementation include instead intended
introduce issue lead line logic make mean method need new no not note object occur operation parameter pass
path present prevent problem proper properly provide remove require result return risk run runtime set
specific suggest system test unexpected update use used user using value variable way without work
"""

# The ideas of concepts.txt that name what is wrong. The others name what the code is about, or fit any fault.
FAULTS = """
null race wait crash unhandled swallow undefined mismatch inverted typo unused redundant duplicate overwrite
leak stale bounds falsy validate injection forgery permission insecure bypass expose slow unbounded breaking
hardcoded precision misleading syntax
"""


def concept_phrases() -> dict[str, list[str]]:
    """The ways to say each idea, from ``concepts.txt``."""
    lines = Path(__file__).with_name("concepts.txt").read_text(encoding="utf-8").splitlines()
    entries = (line.split(": ") for line in lines if not line.startswith("#"))
    return {name: phrases.split(", ") for name, phrases in entries}
