"""General words of code review. The lists are model-written, and were drawn from no data set."""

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

# Each line is one idea. A phrase matches whole words in a row, in any inflection.
CONCEPTS = """
null: null, nil, none, undefined, nullable, npe, nullptr, nonetype, null pointer, dereference, nullish, unset
race: race, racy, concurrent, concurrency, concurrently, simultaneous, simultaneously, parallel, atomic, atomically, toctou, thread safe, thread safety, unsynchronized, interleave, lost update
lock: lock, mutex, synchronize, synchronization, semaphore, deadlock, unlock, critical section
wait: await, unawaited, async, asynchronous, asynchronously, promise, fire and forget, coroutine
crash: crash, panic, throw, raise, exception, abort, segfault, blow up
unhandled: unhandled, uncaught, try catch, try except, error handling, rescue, catch, rejection
swallow: swallow, silently, silent, suppress, ignore, discard, mask, hide
missing: missing, lack, absent, omit, forget, forgot, without, not provided, not included
undefined: not defined, undefined, does not exist, doesn t exist, nonexistent, non existent, not found, undeclared, not declared, not imported, unresolved
wrong: wrong, incorrect, incorrectly, mistake, mistaken, erroneous, invalid, improper, inaccurate, bad, faulty
mismatch: mismatch, inconsistent, inconsistency, differ, disagree, contradict, does not match, doesn t match, conflict, discrepancy, diverge, asymmetric
inverted: invert, reverse, opposite, backwards, negate, negation, flip, swap, transposed
typo: typo, misspell, misspelled, spelling, misspelt, typographical, misnamed
naming: name, naming, rename, identifier
unused: unused, dead code, never used, not used, unreachable, never called, never read, no effect, no op
redundant: redundant, unnecessary, needless, superfluous, pointless
duplicate: duplicate, twice, repeat, double, redefine, copy paste, duplication, multiple times
overwrite: overwrite, override, clobber, shadow, reassign, replace
mutate: mutate, mutation, mutable, in place, side effect, modify
leak: leak, not closed, never closed, cleanup, clean up, release, dispose, orphan, dangling
stale: stale, outdated, out of date, obsolete, invalidate, invalidation, expire, expiry, expiration
cache: cache, memoize, memoization, memoise
bounds: off by one, out of bounds, out of range, boundary, bounds, index error, overflow, underflow, inclusive, exclusive
empty: empty, blank, zero length
falsy: falsy, truthy, truthiness, zero
validate: validate, validation, verify, verification, sanitize, sanitise, unvalidated, unchecked, unsanitized, guard
injection: injection, inject, xss, cross site scripting, unescaped, escape, interpolate, interpolation, concatenate, concatenation
forgery: ssrf, csrf, request forgery, spoof, forge
permission: permission, authorize, authorization, authorisation, unauthorized, access control, privilege, authz, forbidden
login: authenticate, authentication, unauthenticated, login, sign in, authn
secret: secret, credential, password, api key, token, sensitive
insecure: insecure, vulnerable, vulnerability, attacker, attack, exploit, security, malicious
bypass: bypass, circumvent, skip, evade
expose: expose, disclose, disclosure, reveal
random: random, predictable, nondeterministic, non deterministic, deterministic, unstable, flaky, intermittent
slow: slow, performance, inefficient, expensive, latency, quadratic, overhead, bottleneck
unbounded: unbounded, unlimited, no limit, infinite, forever, endless, indefinitely, hang
timeout: timeout, time out, deadline
retry: retry, backoff, back off, attempt
sleep: sleep, delay, pause
order: order, ordering, sort, unordered, unsorted, sequence
letter case: case sensitive, case insensitive, lowercase, uppercase, lower case, upper case, casing, capitalization
normalize: normalize, normalise, normalization, canonical, trim, strip, whitespace
compare: compare, comparison, equality, equal, identity
type: type, cast, coerce, coercion, convert, conversion
signature: signature, arity, argument, parameter, param, arg
contract: interface, contract, abstract, implement, subclass, inherit
breaking: breaking change, backward compatible, backward compatibility, incompatible, compatibility, regression
hardcoded: hardcode, hardcoded, hard coded, magic number, literal, constant
default: default, fallback, fall back
config: config, configuration, configure, setting, option
initialize: initialize, initialise, init, initialization, uninitialized, instantiate, constructor
serialize: serialize, serialise, serialization, deserialize, marshal, unmarshal, json, encode, decode, parse
time: timezone, time zone, utc, timestamp, datetime, date, daylight saving
precision: rounding, round, precision, truncate, truncation, floating point
database: database, db, sql, query, table, row
transaction: transaction, rollback, roll back, commit
persist: persist, save, store, write
delete: delete, deletion, remove, removal, drop, destroy, purge, erase
fetch: fetch, retrieve, load, lookup, look up, read
loop: loop, iterate, iteration, for each
recursion: recursion, recursive, recursively, recurse, stack overflow, calls itself
exit: exit, terminate, termination, kill, shutdown, shut down, stop, quit
early: early, premature, prematurely, too soon
log: log, logging, logger, print, debug, trace
metric: metric, telemetry, monitoring, counter
documentation: documentation, doc, docstring, comment, readme, javadoc, document
message: message, text, wording, label, string
misleading: misleading, confusing, unclear, ambiguous, confusion
translation: translation, translate, locale, localization, i18n, language
assertion: assert, assertion, mock, stub, spec, test coverage, untested
regex: regex, regexp, regular expression, pattern
address: url, uri, link, endpoint, route, host, hostname, domain
response: response, status code, http status, payload
syntax: syntax, compile, compilation, malformed
import: import, dependency, module, package
increment: increment, decrement, count
style: css, style, layout, margin, padding, color, colour
"""
