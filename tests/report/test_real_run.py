"""The page of a real run, from the command line."""

import html
import re
import shlex


def test_the_page_names_each_setting_once_and_its_command_repeats_the_run(mindgcn, tmp_path):
    def train(*words):
        assert "Could not draw" not in mindgcn(*words).stdout
        folder = max(tmp_path.glob("**/report.html"), key=lambda path: path.stat().st_mtime).parent
        return (folder / "report.html").read_text(encoding="utf-8"), folder

    page, first = train("train", "--dataset", "karate", "--preset", "paper", "--epochs", 5, "--output_dir", "out")
    settings = re.search(r'<section id="settings">.*?</section>', page, re.DOTALL)[0]
    assert len(re.findall(r"\bepochs\b", settings)) == 1
    program, *words = shlex.split(html.unescape(re.search(r"<pre>(.*?)</pre>", page, re.DOTALL)[1]))
    _, second = train(*words)
    assert program == "mindgcn"
    assert second != first
    assert (second / "predictions.csv").read_text() == (first / "predictions.csv").read_text()
