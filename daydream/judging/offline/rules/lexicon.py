"""The English words that the rules look for, as patterns over lower-case text."""


def _any_of(phrases: str) -> str:
    """A pattern for any of these comma-separated phrases. A final ``*`` stands for any ending."""
    words = [phrase.strip().replace("*", "[a-z]*") for phrase in phrases.split(",")]
    return rf"(?-u:\b)(?:{'|'.join(words)})(?-u:\b)"


JARGON = _any_of(
    """leverag*, utiliz*, utilis*, facilitat*, paradigm*, synerg*, holistic*, orthogonal*, idempoten*,
    invariant*, canonical*, semantics, heuristic*, ergonomic*, idiomatic*, monoton*, non-trivial, nontrivial,
    suboptimal, remediat*, mitigat*, posture, blast radius, attack surface, footgun*, anti-pattern*,
    antipattern*, code smell*, cross-cutting, separation of concerns, single source of truth, happy path,
    hot path, bounded context, defen[cs]e-in-depth, defen[cs]e in depth, first-class, ingress, egress,
    exfiltrat*, taint*, propagat*, materiali[sz]*, hydrat*, memoi[sz]*, amorti[sz]*, reentran*, affordance*,
    cardinality, granularity, observability, composab*, polymorph*, encapsulat*, instantiat*, coerc*,
    nondetermin*, non-determin*, atomicity, quiescen*, backpressure, fan-out, toctou, asymptotic*,
    nomenclature, aforementioned, notwithstanding, vis-a-vis, with respect to, in a manner, prior to,
    in order to, necessitat*, precipitat*, engender*, obviat*, preclud*, predicated, performant"""
)
CONSEQUENCE = _any_of(
    """so, because, otherwise, therefore, as a result, which means, this means, that means, caus*, lead to,
    leads to, leading to, result in, results in, resulting in, will, would, can then, could, ends up, end up,
    allows, allowing, lets, making, leaving, breaks, crash*, fails"""
)
_VERBS = """add, await, call, catch, change, check, close, compare, convert, copy, delete, drop, escape,
    fetch, guard, handle, keep, let, limit, load, lock, log, make, move, parse, pass, prefer, raise, read,
    reject, remove, rename, replace, return, round, set, sort, split, store, try, update, use, validate,
    verify, wrap"""
NEXT_STEP = rf"(?m:^|[.:;] )(?:[-*] )?{_any_of(_VERBS)} |" + _any_of(
    "should, consider, please, instead, to fix, fix:, recommend*, suggest*, needs to, need to, must"
)
HARM = _any_of(
    """crash*, corrupt*, data loss, lost, lose*, leak*, inject*, vulnerab*, unauthori[sz]ed, attacker*,
    bypass*, deadlock*, race, overflow*, outage*, hang*, exception*, panic*, wrong*, incorrect*, twice,
    never, silently, expos*, exploit*, fail*, break*, timeout*, time out"""
)
COSMETIC = _any_of(
    """nit, nitpick*, typo*, spelling, naming, rename, variable name, whitespace, formatting, indentation,
    cosmetic, stylistic, style, docstring*, unused import*, readability"""
)
CONCLUSION = _any_of(
    """merg*, ready, approv*, block*, safe, risk*, looks good, lgtm, no issues, no problems, no defects,
    no findings, to fix, needs, must, concern*"""
)
COMMON_WORDS = _any_of("the, is, are, and, of, to, this, that, it, with, for, not, when, from")
# Parts of a path that say nothing of what a change is about.
GENERIC_PARTS = ("src", "lib", "app", "pkg", "cmd", "main", "index", "init", "internal", "java", "com", "org")
