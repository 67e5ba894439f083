"""What the main report says of a history."""

from tests.report.histories import START, contest, page_data, report, scored, tables


def summary_of(runs, *words):
    return report(tables("runs", runs=runs), *words)["summary"].read_text()


def markers(result):
    strips = page_data(result["report"])["strips"]
    return {strip["label"]: [marker["value"] for marker in strip["markers"]] for strip in strips}


def test_each_change_gets_a_verdict_newest_first_with_its_cost():
    runs = scored(
        90,
        level=lambda n: 5 if n < 30 else 7 if n < 60 else 4,
        prompt=lambda n: "old" if n < 30 else "new",
        model=lambda n: "large" if n < 60 else "small",
        cost_usd=lambda n: (0.2 if n < 60 else 0.1) + n % 3 / 1000,
    )
    text = summary_of(runs)
    assert text.startswith("# Did the reviews get better?")
    assert text.index("**Worse: Model small") < text.index("**Better: Prompt new")
    assert "lowered cost per run by 50%" in text


def first_sentences(text):
    return text.split("\n\n")[2]


def test_the_first_sentences_give_the_verdict_its_cost_how_sure_it_is_and_what_to_do():
    runs = scored(
        90,
        level=lambda n: 5 if n < 30 else 7,
        prompt=lambda n: "old" if n < 30 else "new",
        release=lambda n: "1" if n < 60 else "2",
        cost_usd=lambda n: (0.1 if n < 30 else 0.15) + n % 2 / 10_000,
    )
    verdict, sureness, step = first_sentences(summary_of(runs)).split(". ")
    # The newer release changed nothing, so the prompt leads.
    assert verdict == "Prompt new made the reviews better, and it costs 50% more"
    assert "30 without" in sureness and sureness.endswith("that is unlikely to be chance")
    assert step.startswith("Keep it if the gain is worth the price") and "`daydream replay`" in step


def test_with_no_change_the_first_sentences_rest_on_the_strongest_evidence():
    rows = contest(
        20, {"keen": range(18), "weak": range(2)}, {"keen": range(3)}, cost_usd={"keen": 0.5, "weak": 0.1}
    )
    said = first_sentences(report(tables("contest", **rows))["summary"].read_text())
    assert said.startswith(
        r"keen does best: it found 18 of 20 known defects and raised 3 other findings; a review costs \$0.50."
    )
    assert "On 20 cases, that lead is unlikely to be chance." in said


def test_a_value_that_a_verdict_names_has_a_band_however_brief_it_was():
    assert markers(report(tables("runs", runs=scored(3, model=lambda n: "abc"[n]))))["model"] == [
        "a",
        "b",
        "c",
    ]


def test_the_era_before_the_period_is_the_baseline_and_older_changes_are_left_out():
    runs = scored(90, level=lambda n: 5 if n < 60 else 7, prompt=lambda n: "abc"[n // 30])
    result = report(tables("runs", runs=runs), "--from", "2026-08-31")
    text = result["summary"].read_text()
    assert "**Better: Prompt c" in text and "30 pull requests against 30" in text and "replaced a" not in text
    assert result["selected"] == 30 and markers(result) == {"prompt": ["c"]}


def test_alternating_prompts_make_one_marker_and_runs_without_a_label_make_none():
    def prompt(number):
        return None if number % 7 == 3 else "a" if number < 20 or number % 2 else "b"

    result = report(tables("runs", runs=scored(80, prompt=prompt)))
    assert markers(result) == {"prompt": ["a", "b"]} and result["selected"] == 80


def test_a_step_that_no_marker_explains_is_flagged():
    text = summary_of(scored(80, level=lambda n: 7 if n < 40 else 4, prompt="same"))
    assert "**Unexplained shift: Something changed around 21 Aug 2026" in text


def test_with_no_change_the_answer_describes_the_scores():
    text = summary_of(scored(12, noise=0, readability=9.0, importance=2.0))
    assert text.startswith("# How good are the reviews?")
    assert "highest on readability and lowest on importance" in text and "9.0 out of 10" in text


def test_acceptance_is_shown_by_era():
    runs = scored(8, prompt="p", outcome=lambda n: ["accepted", "rejected", "contested", None][n % 4])
    data = page_data(report(tables("runs", runs=runs))["report"])
    index = [lane["label"] for lane in data["lanes"]].index("Accepted by a person")
    assert data["runs"][f"lane{index}"] == [1, 0, 0, None] * 2


def test_the_least_of_sources_make_a_report_that_says_what_would_unlock_more():
    for name, runs in {"bare": [{"run_id": "a"}], "dated": [{"started_at": START, "readability": 3}]}.items():
        html = report(tables(name, runs=runs))["report"].read_text()
        assert "Gold findings for some cases would give" in html and 'id="accuracy"' not in html
        assert ('id="quality"' in html) == (name == "dated")


def test_unscored_and_unisolated_runs_are_counted_under_the_title():
    runs = scored(10, status=lambda n: "unscored" if n < 3 else "complete", isolated=lambda n: n > 1)
    result = report(tables("runs", runs=runs))
    text = result["summary"].read_text()
    assert "3 of 10 runs unscored" in text and "2 runs not isolated" in text and result["unscored"] == 3
