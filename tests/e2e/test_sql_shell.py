"""`spate sql`: scripts, pipelines, and the shell on a terminal."""

import contextlib
import json
import os
import pty
import select
import signal
import subprocess
import time

import pytest
from harness import PATIENCE_SECONDS, SPATE, run_spate

UTC = ("--conf", "spark.sql.session.timeZone=UTC")
ORDERS = "read_files('orders', format => 'json', schema => 'item STRING, amount INT, at TIMESTAMP')"
# Each definition comes before those that it reads.
PIPELINE = f"""
CREATE MATERIALIZED VIEW totals AS SELECT item, sum(amount) AS total FROM large GROUP BY item;
CREATE OR REFRESH STREAMING TABLE large AS SELECT * FROM filtered;
CREATE TEMPORARY VIEW filtered AS SELECT * FROM STREAM raw WHERE amount > 1;
CREATE STREAMING TABLE raw AS SELECT * FROM STREAM {ORDERS};
"""


@pytest.fixture
def csv(tmp_path):
    """The lines that statements print, once streams have read what there is."""

    def run(statements):
        result = run_spate(tmp_path, "sql", *UTC, "--available-now", "--format", "csv", "-e", statements)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    return run


@pytest.fixture
def deliver(tmp_path):
    """Adds a file of orders, each an item, an amount and a minute."""
    folder = tmp_path / "orders"
    folder.mkdir()

    def add(*orders):
        lines = [
            json.dumps({"item": item, "amount": n, "at": f"2024-03-01T10:{minute:02}:00Z"})
            for item, n, minute in orders
        ]
        (tmp_path / "next").write_text("\n".join(lines))
        (tmp_path / "next").rename(folder / f"{len(list(folder.iterdir()))}.json")

    return add


class Terminal:
    """The program with a terminal of its own, on which Ctrl-C sends a signal."""

    def __init__(self, folder, *arguments):
        self._screen, device = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", SPATE, "sql", *UTC, *arguments],
            cwd=folder,
            env={**os.environ, "HOME": str(folder), "TERM": "xterm"},
            stdin=device,
            stdout=device,
            stderr=device,
        )
        os.close(device)
        self._unread = b""

    def type(self, keys):
        os.write(self._screen, keys.encode())

    def expect(self, text):
        """Reads up to the text."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while text.encode() not in self._unread:
            assert select.select([self._screen], [], [], max(0, deadline - time.monotonic()))[0], self._unread
            self._unread += os.read(self._screen, 4096)
        self._unread = self._unread.partition(text.encode())[2]

    def enter(self, keys):
        self.expect("spate> ")
        self.type(keys + "\n")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._screen)


@pytest.fixture
def terminal(tmp_path):
    with contextlib.ExitStack() as terminals:
        yield lambda *arguments: terminals.enter_context(contextlib.closing(Terminal(tmp_path, *arguments)))


@pytest.mark.parametrize(
    ("row_format", "expected"),
    [
        (
            "table",
            '+---+----+---+----+\n|n  |s   |e  |x   |\n+---+----+---+----+\n|1  |a,"b|   |NULL|\n+---+----+---+----+\n',
        ),
        ("csv", 'n,s,e,x\n1,"a,""b","",\n'),
        ("json", '{"n":1,"s":"a,\\"b","e":"","x":null}\n'),
    ],
)
def test_formats(tmp_path, row_format, expected):
    result = run_spate(
        tmp_path, "sql", "--format", row_format, input="SET a=1; SELECT ${a} n, 'a,\"b' s, '' e, NULL x -- ;"
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, expected, "")


def test_a_script_stops_at_its_first_error_and_names_the_line(tmp_path):
    (tmp_path / "job.sql").write_text("SELECT 'first';\n\nSELECT 1,\n  2 +;\nSELECT 'last';")
    result = run_spate(tmp_path, "sql", "-f", "job.sql")
    assert result.returncode == 1
    assert "first" in result.stdout and "last" not in result.stdout
    assert result.stderr.startswith("job.sql:3: [PARSE_SYNTAX_ERROR]")
    assert result.stderr.endswith("(line 4, pos 5)\n\n== SQL ==\n  2 +\n-----^^^\n")
    assert "missing.sql" in run_spate(tmp_path, "sql", "-f", "missing.sql").stderr
    assert "[`orders`]" in run_spate(tmp_path, "sql", "-e", "CREATE TEMP VIEW orders AS SELECT 1; TABLE ordrs").stderr


def test_a_pipeline_resumes_from_its_checkpoints(csv, deliver):
    deliver(("pen", 1, 0), ("pen", 2, 0))
    assert csv(PIPELINE + "TABLE totals") == ["item,total", "pen,2"]
    deliver(("pen", 3, 0), ("ink", 4, 0))
    for _ in range(2):
        assert csv(PIPELINE + "TABLE totals ORDER BY 1") == ["item,total", "ink,4", "pen,5"]
    assert csv(f"DROP TABLE large; {PIPELINE} SELECT count(*) AS n FROM large") == ["n", "3"]


def test_aggregates_append_closed_windows_or_else_rewrite_their_table(csv, deliver):
    pipeline = f"""
        CREATE STREAMING TABLE closed AS SELECT minute(window.start) AS minute, sum(amount) AS total
        FROM STREAM {ORDERS} WATERMARK at DELAY OF INTERVAL 1 MINUTE GROUP BY window(at, '10 minutes');
        CREATE STREAMING TABLE running AS SELECT sum(amount) AS total FROM STREAM {ORDERS};
        TABLE closed; TABLE running"""
    deliver(("pen", 1, 0), ("pen", 2, 10))
    assert csv(pipeline) == ["minute,total", "total", "3"]
    deliver(("pen", 4, 9), ("pen", 8, 11))
    assert csv(pipeline) == ["minute,total", "0,5", "total", "15"]


def test_flows_share_a_table(csv, deliver):
    deliver(("pen", 1, 0))
    pipeline = f"""
        CREATE FLOW sold AS INSERT INTO moves BY NAME SELECT -amount AS change FROM STREAM {ORDERS};
        CREATE FLOW made AS INSERT INTO moves BY NAME SELECT amount AS change, item FROM STREAM {ORDERS};
        CREATE STREAMING TABLE moves (item STRING, change DOUBLE);
        TABLE moves ORDER BY change"""
    assert csv(pipeline) == csv(pipeline) == ["item,change", ",-1.0", "pen,1.0"]


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("CREATE MATERIALIZED VIEW a AS TABLE b; CREATE MATERIALIZED VIEW b AS TABLE a", "circular dependency"),
        ("CREATE MATERIALIZED VIEW a AS SELECT 1 n; CREATE MATERIALIZED VIEW A AS SELECT 2 n", "twice"),
        ("CREATE TABLE a (n INT); CREATE MATERIALIZED VIEW a AS SELECT 1 n", "is no materialized view"),
        ("CREATE STREAMING TABLE a AS SELECT 1 n", "reads no stream"),
        (f"CREATE MATERIALIZED VIEW a AS FROM STREAM {ORDERS}", "reads a stream"),
        (f"CREATE STREAMING TABLE a (item STRING) AS FROM STREAM {ORDERS}", "does not declare"),
        (f"CREATE STREAMING TABLE a AS SELECT 1 / amount AS n FROM STREAM {ORDERS}", "DIVIDE_BY_ZERO"),
    ],
)
def test_a_faulty_pipeline_fails(tmp_path, deliver, statements, message):
    deliver(("pen", 0, 0))
    result = run_spate(tmp_path, "sql", "-e", statements)
    assert result.returncode == 1
    assert message in result.stderr


def test_a_continuous_pipeline_runs_until_it_is_stopped(terminal, csv, deliver):
    running = terminal("-e", PIPELINE)
    running.expect("Updated default.totals")
    deliver(("pen", 2, 0))
    running.expect("Updated default.totals")
    running.process.send_signal(signal.SIGTERM)
    assert running.process.wait(PATIENCE_SECONDS) == 0
    assert csv("TABLE totals") == ["item,total", "pen,2"]


def test_a_stream_over_what_is_available_prints_its_last_result(csv, deliver):
    deliver(("pen", 1, 0))
    deliver(("pen", 2, 0))
    source = "STREAM read_files('orders', format => 'json', maxFilesPerTrigger => 1)"
    assert csv(f"SELECT sum(amount) AS total FROM {source}") == ["total", "3"]
    assert sorted(csv(f"SELECT amount FROM {source}")) == ["1", "2", "amount"]


def test_ctrl_c_ends_the_work_at_hand_and_not_the_shell(terminal, deliver):
    shell = terminal()
    deliver(("pen", 20, 0))
    shell.enter(f"SELECT sum(amount) FROM STREAM {ORDERS};")
    shell.expect("|20 ")
    deliver(("pen", 22, 0))
    shell.expect("|42 ")
    shell.type("\x03")

    shell.enter("SELECT 6 * 9; SELECT max(hash(id)) FROM range(1000000000000000);")
    shell.expect("|54 ")
    shell.type("\x03")
    shell.expect("OPERATION_CANCELED")

    shell.enter("SELECT 'abandoned")
    shell.expect("     > ")
    shell.type("\x03")
    shell.enter("SELECT upper('é');")
    shell.expect("|É ")
    shell.enter("exit")
    assert shell.process.wait(PATIENCE_SECONDS) == 0


def test_ctrl_c_says_that_the_rest_of_the_line_was_not_run(terminal, deliver):
    shell = terminal()
    deliver(("pen", 20, 0))
    shell.enter(f"SELECT sum(amount) FROM STREAM {ORDERS}; CREATE TABLE later (n INT);")
    shell.expect("|20 ")
    shell.type("\x03")
    shell.expect("OPERATION_CANCELED")
    shell.enter("TABLE later;")
    shell.expect("TABLE_OR_VIEW_NOT_FOUND")


def test_history_outlives_the_shell(terminal):
    first = terminal()
    first.enter("SELECT 6 *")
    first.expect("     > ")
    first.type("7;\n")
    first.expect("spate> ")
    first.type("\x04")
    assert first.process.wait(PATIENCE_SECONDS) == 0
    second = terminal()
    second.enter("\x10")  # Ctrl-P
    second.expect("|42 ")
