"""Which language a comment is written in, from its script and its small words. Code is left out."""

from functools import cache

import polars as pl

ENGLISH, UNNAMED = "English", "another language"

# For each language, its own words, then those that it shares with others or with code. Model-written.
_SMALL_WORDS = {
    ENGLISH: (
        "the and of that with for not when from this it be should would could are which but if than because",
        "is to in on a an as at by or no can will was has we you use",
    ),
    "German": (
        "und nicht wird ist eine einen einem einer wenn bei für auf nach oder sollte kann werden keine sind "
        "aus dass wurde zu zum zur diese dieser fehlt nie hier bitte daher",
        "der die das den dem des ein mit von im um es in was an",
    ),
    "Portuguese": (
        "não uma é são quando isso você pode deve foi pelo pela ao então também está função muito mas seu",
        "o a os as e de do da dos das em no na um com que para por se nunca",
    ),
    "Spanish": (
        "cuando puede debe debería pero esto también función está hay muy fue usuario así sí",
        "el la los las de del en un una y es con que para por se no lo al sin nunca a",
    ),
    "French": (
        "est une dans pas avec cette peut doit être lorsque sont qui aux très fonction devrait jamais",
        "le la les de des du un et en que pour ne ce il sur par à si au l d n",
    ),
    "Italian": (
        "è della questo questa può viene sono che gli nel nella perché essere funzione dovrebbe quando",
        "il la le lo di del un una e non con per si se in da",
    ),
    "Dutch": (
        "het een niet wordt deze moet geen zijn voor bij wanneer worden naar",
        "de van en is dat als met op",
    ),
    "Polish": ("się jest jeśli może należy przez tego który gdy oraz być", "nie w z na do i to że"),
    "Turkish": ("bir için değil olarak ile daha gerekir eğer çok", "ve bu de da"),
    "Indonesian": ("yang tidak untuk dengan akan jika pada dari harus", "dan ini di itu"),
    "Vietnamese": ("không được của này khi là có nên và", "cho trong"),
}
_SCRIPTS = {
    "Chinese": r"\p{Han}\p{Hiragana}\p{Katakana}",
    "Korean": r"\p{Hangul}",
    "a language in Cyrillic script": r"\p{Cyrillic}",
    UNNAMED: r"\p{Arabic}\p{Hebrew}\p{Greek}\p{Thai}\p{Devanagari}\p{Bengali}\p{Tamil}",
}
_NOT_PROSE = r"""(?s)```.*?(?:```|\z)|`[^`\n]*`|"[^"\n]*"|\s'[^'\n]*'|<[^<>\n]*>|(?-u:\w+(?:[./_:-]+\w+)+)"""
_MAX_CHARACTERS = 600
_CLEAR_LEAD = 2


@cache
def _small_words() -> pl.DataFrame:
    rows = [
        (word, language, points)
        for language, lists in _SMALL_WORDS.items()
        for words, points in zip(lists, (2, 1), strict=True)
        for word in words.split()
    ]
    return pl.DataFrame(rows, schema=["word", "language", "points"], orient="row")


def languages(texts: pl.Series) -> pl.Series:
    """A language for each text: ``UNNAMED`` if it is only plainly not English, and null if too terse."""
    text = pl.col("text")
    openings = pl.DataFrame({"text": texts.str.head(_MAX_CHARACTERS)}).with_row_index("row")
    # Most texts are English at a glance, and are spared the slower count.
    english_words = [f" {word} " for word in _SMALL_WORDS[ENGLISH][0].split()]
    at_a_glance = (text.str.len_bytes() < text.str.len_chars() + 10) & (
        text.str.extract_many(english_words, overlapping=True).list.len() * 100 > text.str.len_chars() + 100
    )
    doubtful = openings.filter(~at_a_glance).with_columns(
        text.str.replace_all(_NOT_PROSE, " ").str.to_lowercase()
    )
    accented_words = text.str.count_matches(r"[\p{Latin}&&[^a-z]]\p{Latin}*")
    by_accents = pl.when(accented_words >= 2).then(pl.lit(UNNAMED))
    told = doubtful.join(_by_small_words(doubtful), on="row", how="left", maintain_order="left").select(
        "row", language=pl.coalesce(_by_script(text), "language", by_accents)
    )
    presumed = openings.select(pl.when(text.is_not_null()).then(pl.lit(ENGLISH))).to_series()
    return presumed.scatter(told["row"], told["language"]).alias("language")


def differ(one: str | None, other: str | None) -> bool:
    """Whether two results of ``languages`` are surely different languages."""
    if one is None or other is None or one == other:
        return False
    return ENGLISH in (one, other) or UNNAMED not in (one, other)


def _by_script(text: pl.Expr) -> pl.Expr:
    """A script decides when it has more letters than there are Latin words, which may well be code."""
    latin_words, kana = (
        text.str.count_matches("[a-z]+"),
        text.str.count_matches(r"[\p{Hiragana}\p{Katakana}]"),
    )
    found = []
    for language, script in _SCRIPTS.items():
        letters, name = text.str.count_matches(f"[{script}]"), pl.lit(language)
        if language == "Chinese":
            # A few characters without kana could be either language.
            name = (
                pl.when(kana > 0)
                .then(pl.lit("Japanese"))
                .when(letters >= 10)
                .then(name)
                .otherwise(pl.lit(UNNAMED))
            )
        found.append(pl.when(letters > latin_words).then(name))
    return pl.coalesce(found)


def _by_small_words(texts: pl.DataFrame) -> pl.DataFrame:
    points, language = pl.col("points"), pl.col("language")
    tallies = (
        texts.select("row", word=pl.col("text").str.extract_all(r"\p{L}+").list.unique())
        .explode("word")
        .join(_small_words(), on="word")
        .group_by("row", "language")
        .agg(points.sum())
        .sort("points", descending=True)
        .group_by("row")
        .agg(
            best=language.first(),
            most=points.first(),
            second=points.slice(1, 1).sum(),
            english=points.filter(language == ENGLISH).sum(),
        )
    )
    return tallies.select(
        "row",
        language=pl.when(pl.col("most") - pl.col("second") >= _CLEAR_LEAD)
        .then("best")
        .when(pl.col("most") - pl.col("english") >= _CLEAR_LEAD)
        .then(pl.lit(UNNAMED)),
    )
