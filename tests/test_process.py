"""What programs print is logged as it comes, and a failed step's whole log is saved."""

import logging
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from envbuild.base import process
from envbuild.base.process import prune_logs, report_failure, run_program, save_log


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("ENVBUILD_HOME", str(tmp_path / "home"))
    caplog.set_level(logging.DEBUG, "envbuild")


def test_a_line_is_logged_while_the_program_still_runs(monkeypatch, tmp_path):
    monkeypatch.setattr(process, "log_output", lambda text: text == "first\n" and (tmp_path / "seen").touch())
    script = "echo first; until [ -e seen ]; do sleep 0.01; done; printf last"
    assert run_program(["sh", "-c", script], cwd=tmp_path, timeout=30).stdout == "first\nlast"


def test_the_log_has_no_credential_even_if_it_comes_in_pieces(caplog):
    script = 'printf "$START" >&2; sleep 0.1; echo ter2@a.example/ >&2; cat; : "$0"; exit 3'
    command = ["sh", "-c", script, "https://me:hunter2@b.example"]
    variables = os.environ | {"START": "https://me:hun"}
    done = run_program(command, env=variables, stdin="hunter2", log_stdout=False)
    assert (done.returncode, done.stdout, done.stderr) == (3, "hunter2", "https://me:hunter2@a.example/\n")
    assert caplog.messages[1:] == ["https://a.example/", "sh exited with 3"]
    assert "hun" not in caplog.text


def test_much_input_and_output_do_not_block_each_other():
    script = "import sys; sys.stderr.write('e' * 300_000); print(len(sys.stdin.read()))"
    done = run_program([sys.executable, "-c", script], stdin="i" * 300_000, timeout=30)
    assert (done.stdout, len(done.stderr)) == ("300000\n", 300_000)


def test_a_program_that_takes_too_long_is_ended(tmp_path):
    with pytest.raises(subprocess.TimeoutExpired) as caught:
        run_program(["sh", "-c", "echo $$; exec sleep 600"], timeout=1)
    assert not Path(f"/proc/{int(caught.value.stdout)}").exists()


def test_a_report_is_short_and_names_a_private_file_with_the_rest():
    output = "".join(f"line {number}\n" for number in range(500))
    report = report_failure("../a step", output + "https://me:hunter2@a.example")
    log = Path(report.rpartition("The whole log is in ")[2])
    assert "line 0\n" in report and "line 499\n" in report and "line 250" not in report
    assert log.read_text() == output + "https://a.example"
    assert (log.parent.name, log.stat().st_mode & 0o777) == ("logs", 0o600)


def test_a_log_that_cannot_be_saved_does_not_hide_the_failure(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/logs").touch()
    assert report_failure("step", "No space left") == "No space left"


def test_prune_deletes_old_logs_and_nothing_else():
    old, new = save_log("old", "12345"), save_log("new", "1")
    (other := old.with_name("notes.log")).touch()
    for path in old, other:
        os.utime(path, (0, time.time() - (process.LOG_DAYS + 1) * 86_400))
    assert (prune_logs(everything=False), set(old.parent.iterdir())) == (5, {new, other})
    assert (prune_logs(everything=True), set(old.parent.iterdir())) == (1, {other})
