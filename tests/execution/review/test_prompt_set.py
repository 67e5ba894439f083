import pytest

from daydream import DaydreamError
from daydream.execution.review.prompt_set import load_profile


def test_the_fingerprint_follows_the_words_and_not_how_they_are_saved(tmp_path):
    default = load_profile()
    default.save(tmp_path)
    file = tmp_path / "review.md"
    file.write_bytes(file.read_text().replace("\n", " \r\n").encode("utf-16"))
    (tmp_path / "README.md").write_text("Our profile.")
    (tmp_path / "fix.md").unlink()
    assert load_profile(tmp_path).digest == default.digest

    (tmp_path / "review-go.md").write_text("Check each error.")
    profile = load_profile(tmp_path)
    assert profile.digest != default.digest
    assert ["Check each error." in profile.prompt("review", stack) for stack in ("go#1", "rust")] == [
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [("reveiw.md", "Text", "did you mean 'review.md'"), ("review.md", " \n", "is empty")],
)
def test_a_mistyped_or_empty_prompt_file_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(DaydreamError, match=message):
        load_profile(tmp_path)
