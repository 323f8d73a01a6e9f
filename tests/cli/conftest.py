from types import SimpleNamespace

import pytest

from langchain_layered_memory.cli import main


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder. `cli.fails` expects one line of error, and returns it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def run(*arguments, succeeds=True):
        with pytest.raises(SystemExit) as ended:
            main(arguments)
        out, err = capsys.readouterr()
        assert (not ended.value.code) == succeeds, err
        return SimpleNamespace(out=out, err=err, words=" ".join(out.split()))

    def fails(*arguments):
        ran = run(*arguments, succeeds=False)
        assert not ran.out and ran.err.startswith("Error: ") and ran.err.count("\n") == 1
        return ran.err

    run.fails = fails
    return run
