"""`rigflow status`, `probe`, `set` and `stop`."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator

from rigflow.runtime.launch.client import Client, Gone, Refused, running
from rigflow.tools.cli.exits import UsageError
from rigflow.tools.cli.settings import split_settings

PROBE_SECONDS = 0.1
RATE_SECONDS = 0.4
VERDICT_SECONDS = 2.0


def status_command(run: str | None, as_json: bool) -> None:
    with _connect(run) as client:
        first = client.ask("status")
        if as_json:
            print(json.dumps(first, indent=2))
            return
        time.sleep(RATE_SECONDS)
        second = client.ask("status")
        from rich.console import Console

        from rigflow.runtime.launch.status import RunStatus
        from rigflow.runtime.wire.rebuild import rebuild
        from rigflow.tools.cli.tables import StatusView

        view = StatusView()
        view.render(rebuild(RunStatus, first))
        Console(width=None if sys.stdout.isatty() else 200).print(view.render(rebuild(RunStatus, second)))


def probe_command(run: str | None, port: str, count: int | None) -> None:
    with _connect(run) as client:
        last, shown = client.ask("probe", port=port), 0  # what an earlier probe saw is old
        while count is None or shown < count:
            time.sleep(PROBE_SECONDS)
            if (sample := client.ask("probe", port=port)) != last:
                last, shown = sample, shown + 1
                print(f"{sample[1]:10.3f} s  {sample[2]}", flush=True)


def set_command(run: str | None, settings: list[str]) -> None:
    with _connect(run, needed=True) as client:
        lines = client.ask("set", values=split_settings(settings), folder=os.getcwd())
        deadline = time.monotonic() + VERDICT_SECONDS
        while (busy := client.ask("verdict")) and time.monotonic() < deadline:
            time.sleep(0.01)
        print("\n".join(lines) or "nothing changed")
        if busy:
            print(f"{', '.join(busy)} is busy, and takes the change before its next message", file=sys.stderr)


def stop_command(run: str | None, abort: bool) -> None:
    with _connect(run) as client:
        client.ask("stop", abort=abort)
        client.wait_until_gone()


@contextlib.contextmanager
def _connect(run: str | None, *, needed: bool = False) -> Iterator[Client]:
    """If the run ends meanwhile, that is an error only where it was `needed`."""
    cards = running()
    chosen = [c for c in cards if run in (None, c.graph) or os.path.realpath(c.out) == os.path.realpath(run or "")]
    if len(chosen) != 1:
        listing = "".join(f"\n  --run {card.out}" for card in chosen or cards)
        cause = "several graphs are running" if chosen else f"{run!r} is not running" if run else "no graph is running"
        raise UsageError(f"{cause}; choose with:{listing}" if listing else cause)
    try:
        with contextlib.closing(Client(chosen[0])) as client:
            yield client
    except Refused as refusal:
        raise UsageError(str(refusal)) from None
    except Gone:
        if needed:
            raise UsageError("the run has ended") from None
        print("the run has ended", file=sys.stderr)
