"""An import's rate, beside that of another checkout, and what it does to chat.

A file is imported beside a fresh server, and timed until its last message is found by a
keyword and its last conversation is read back. The time that a tiny file takes, which
is mostly that of starting the command, is taken off.
"""

import os
import statistics
import sys
import tempfile
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx

from benchmarks import import_files
from benchmarks.erasure import CALM_TURNS, SETTLING_SECONDS, TURNS_PER_USER, chat
from benchmarks.harness import Client, fresh_hub, options, staff_client
from benchmarks.import_files import LAST_WORD, PRODUCTS
from scripts.services import ROOT, Hub

SESSION_LENGTHS = {"short": 10, "medium": 100, "long": 2000}
FORMATS = (*import_files.RECORDS, "csv", "export")
POLL_SECONDS = 0.2


@dataclass
class File:
    path: Path
    last_user: str
    length: int
    names_users: bool


def program_of(checkout: Path) -> list[str]:
    return [sys.executable, str(checkout.resolve() / "manage.py")]


def new_file(path: Path, form: str, sessions: int, length: int) -> File:
    import_files.write(path, form, import_files.talks(path.name, sessions, length))
    last_user = import_files.last_user(path.name, sessions)
    return File(path, last_user, length, names_users=form not in PRODUCTS)


def turn_into_export(path: Path, checkout: Path) -> None:
    with fresh_hub(postgres=False, start=False) as hub:
        hub.program = program_of(checkout)
        hub.run("import_data", path)
        path.unlink()
        hub.run("export_data", path)


def by_command(hub: Hub, file: File) -> None:
    owner = [] if file.names_users else ["--user-id", file.last_user]
    hub.run("import_data", file.path, *owner)


def by_upload(staff: Client, file: File) -> None:
    """Sends the file, waits for its preview, confirms that, and waits for the end."""
    with httpx.Client(
        base_url=f"http://127.0.0.1:{staff.port}",
        headers=staff.headers,
        timeout=600,
        trust_env=False,
    ) as browser:

        def post(address: str, upload: Path | None = None, **form: str) -> str:
            page = browser.get(address).text
            token = page.split('name="csrfmiddlewaretoken" value="')[1].split('"')[0]
            files = {"file": upload.read_bytes()} if upload else None
            form["csrfmiddlewaretoken"] = token
            return browser.post(address, data=form, files=files).headers["Location"]

        def wait_for(address: str, heading: str) -> None:
            deadline = time.monotonic() + 1800
            while heading not in browser.get(address).text:
                if time.monotonic() > deadline:
                    raise RuntimeError(f'The page never said "{heading}".')
                time.sleep(POLL_SECONDS)

        address = post(f"{staff.prefix}settings/data", file.path)
        wait_for(address, "Would be added,")
        post(address, confirm="1")
        wait_for(address, "Added,")


def check_readable(client: Client, file: File) -> None:
    found = client.post("search", query=LAST_WORD, user_id=file.last_user)
    hits = [hit for hit in found["results"] if LAST_WORD in hit["content"]]
    if not hits:
        raise RuntimeError("The last message wasn't found.")
    session = client.get(f"sessions/{hits[0]['session_id']}")
    if session["message_count"] != file.length:
        raise RuntimeError("The last conversation isn't whole.")


def commands_processor_seconds() -> float:
    """Of the commands that have ended. It varies less than the clock does."""
    times = os.times()
    return times.children_user + times.children_system


def measure(hub: Hub, large: File, given: Namespace) -> dict[str, float]:
    key = hub.new_key()
    hub.start()
    time.sleep(SETTLING_SECONDS)
    store = partial(by_command, hub)
    if given.upload:
        store = partial(by_upload, staff_client(hub))

    def timed(file: File) -> tuple[float, float]:
        started, computed = time.perf_counter(), commands_processor_seconds()
        store(file)
        check_readable(Client(hub.port, key), file)
        return time.perf_counter() - started, commands_processor_seconds() - computed

    tiny = [new_file(hub.log.with_name(name), "jsonl", 1, 2) for name in ("a", "b")]
    start_up, start_up_computed = min(map(timed, tiny))
    bystander = Client(hub.port, key)
    calm, meanwhile = [], []
    if given.chat:
        turns = [chat(bystander) for _ in range(TURNS_PER_USER + CALM_TURNS)]
        calm = turns[TURNS_PER_USER:]
    with ThreadPoolExecutor(1) as thread:
        importing = thread.submit(timed, large)
        while given.chat and not importing.done():
            meanwhile.append(chat(bystander))
    seconds, computed = importing.result()
    figures = {
        "messages a second": given.messages / (seconds - start_up),
        "the same, with the start-up": given.messages / seconds,
    }
    if not given.upload:
        computed -= start_up_computed
        figures["messages a processor second"] = given.messages / computed
    if given.chat:
        slowing = statistics.median(meanwhile) / statistics.median(calm)
        figures["chat's median, times that alone"] = slowing
        figures["chat's longest wait, ms"] = max(meanwhile)
    return figures


def arguments() -> Namespace:
    parser = options(__doc__)
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--messages", type=int, default=20_000)
    parser.add_argument(
        "--shape",
        choices=SESSION_LENGTHS,
        default="short",
        help="conversations of 10, 100 or 2,000 messages",
    )
    parser.add_argument("--format", choices=FORMATS, default="jsonl")
    parser.add_argument(
        "--upload", action="store_true", help="through the dashboard, with its preview"
    )
    parser.add_argument(
        "--chat", action="store_true", help="while someone chats without a pause"
    )
    given = parser.parse_args()
    if given.upload and given.format in PRODUCTS:
        parser.error("--upload needs a format that names its users")
    if given.messages % SESSION_LENGTHS[given.shape]:
        parser.error("--messages must make whole conversations")
    return given


def main() -> None:
    given = arguments()
    length = SESSION_LENGTHS[given.shape]
    form = "jsonl" if given.format == "export" else given.format
    results = []
    with tempfile.TemporaryDirectory() as folder:
        large = new_file(Path(folder, "large"), form, given.messages // length, length)
        if given.format == "export":
            turn_into_export(large.path, given.other)
        # One after the other, since a server is busy learning long after its import.
        for checkout in (ROOT, given.other):
            print(f"Importing into {checkout}", file=sys.stderr)
            with fresh_hub(given.postgres, start=False) as hub:
                hub.program = program_of(checkout)
                results.append(measure(hub, large, given))
    ours, theirs = results
    print(f"{'':34} {'this':>9} {'other':>9} {'ratio':>6}")
    for name in ours:
        ratio = ours[name] / theirs[name]
        print(f"{name:34} {ours[name]:9.1f} {theirs[name]:9.1f} {ratio:6.2f}")


if __name__ == "__main__":
    main()
