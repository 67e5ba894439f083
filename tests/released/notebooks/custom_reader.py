from daydream.evidence.readers.base import Reader, Unit, read_json, stamp


def units(source):
    return [Unit(str(file), stamp(file)) for file in sorted(source.path.glob("*.review.json"))]


def read(source, unit, rows):
    review = read_json(unit.key)
    rows.add("runs", run_id=review["id"], started_at=review["at"], finding_count=len(review["notes"]))
    for number, note in enumerate(review["notes"], 1):
        rows.add("findings", run_id=review["id"], finding_id=str(number), body=note)


READER = Reader("my-bot", lambda path: any(path.glob("*.review.json")), units, read)
