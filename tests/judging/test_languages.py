import polars as pl
import pytest

import daydream
from daydream.judging.offline.language import differ, languages
from tests.support.judging import contest, edges, verdict

# In each language: two golden findings, then a rewording of each.
TEXTS = {
    "English": (
        "The discount is subtracted twice, so the order total is too low.",
        "The database connection is not closed after a failure.",
        "The order total comes out wrong because the discount is applied twice.",
        "After a failure nothing closes the connection to the database.",
    ),
    "German": (
        "Der Rabatt wird zweimal abgezogen, daher ist die Bestellsumme zu niedrig.",
        "Die Datenbankverbindung wird nach einem Fehler nicht geschlossen.",
        "Die Bestellsumme stimmt nicht, weil der Rabatt zweimal abgezogen wird.",
        "Bei einem Fehler bleibt die Datenbankverbindung offen und wird nie geschlossen.",
    ),
    "Portuguese": (
        "O desconto é subtraído duas vezes, então o total do pedido fica baixo.",
        "A conexão com o banco não é fechada depois de uma falha.",
        "O total do pedido está errado porque o desconto é aplicado duas vezes.",
        "Quando ocorre uma falha, a conexão com o banco nunca é fechada.",
    ),
    "Chinese": (
        "折扣被扣除了两次，导致订单总额偏低。",
        "失败之后数据库连接没有关闭。",
        "订单总额不正确，因为折扣重复扣除。",
        "出错时没有关闭数据库连接，会耗尽连接池。",
    ),
    "Japanese": (
        "割引が二回適用されるため、注文の合計金額が低くなります。",
        "失敗した後にデータベース接続がクローズされていません。",
        "注文の合計金額が誤っています。割引を二回適用しているからです。",
        "エラー時にデータベース接続をクローズしていません。",
    ),
}


@pytest.mark.parametrize("language", TEXTS)
def test_rewordings_match_within_a_language(language):
    texts = TEXTS[language]
    assert languages(pl.Series(texts)).to_list() == [language] * 4
    assert edges(daydream.match(contest(texts[2:], texts[:2]))) == [("f1", "g1"), ("f2", "g2")]


@pytest.mark.parametrize(
    "text",
    [
        "Unused import.",
        "nit",
        "`die()` is never called",
        "The label '保存して終了します' is in the wrong file.",
        None,
    ],
)
def test_terse_english_and_quoted_text_are_not_taken_for_another_language(text):
    assert languages(pl.Series([text], dtype=pl.String))[0] in ("English", None)


@pytest.mark.parametrize("language", ["German", "Chinese"])
def test_findings_in_another_language_than_the_gold_are_unscored_offline(language, capsys):
    [judgment] = daydream.match(contest(TEXTS[language][2:], TEXTS["English"][:2])).judgments.to_dicts()
    sentence = f"the findings are in {language} and the gold is in English"
    assert (judgment["state"], sentence in judgment["error"]) == ("failed", True)
    assert sentence in capsys.readouterr().err


def test_a_cascade_leaves_every_pair_across_languages_to_the_model(provider):
    provider.script = [verdict(True)]
    judged = daydream.match(contest(TEXTS["Chinese"][2:], TEXTS["English"][:2]), "cascade")
    assert len(edges(judged)) == len(provider.requests) == 4


@pytest.mark.parametrize("language", TEXTS)
def test_english_rules_and_the_classifier_leave_a_short_review_in_another_language_alone(language):
    evidence = daydream.classify(daydream.assess(contest(TEXTS[language][:1], ["Gold."])))
    scored = evidence.scores.drop_nulls("value").height, evidence.findings["kind"].count()
    assert scored == ((4, 1) if language == "English" else (0, 0))


def test_an_unlisted_language_differs_from_english_and_perhaps_not_from_others():
    [swedish] = languages(pl.Series(["Rabatten dras två gånger, så summan blir för låg."]))
    assert (differ(swedish, "English"), differ(swedish, "German")) == (True, False)
