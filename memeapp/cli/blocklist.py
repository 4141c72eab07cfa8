"""`memeapp blocklist`."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from memeapp.batch.columns import printable
from memeapp.cli import say
from memeapp.collection.blocklist_files import holds_hashes_only, read_entries, write_entries
from memeapp.reposts.blocklist import Blocklist
from memeapp.reposts.fingerprint import Fingerprint
from memeapp.schema.errors import InputError

_SHOWN_LETTERS = 60


def run(options: Namespace) -> int:
    blocklist = Blocklist()
    if options.action == "add":
        return _add(blocklist, options)
    if options.action == "list":
        _list(blocklist)
    elif options.action == "remove":
        blocklist.remove(options.id)
        print(f"Removed entry {options.id}.")
    elif options.action == "export":
        _export(blocklist, options.file)
    else:
        print(f"Added {_entries(blocklist.extend(read_entries(options.file)))}.")
    return 0


def _add(blocklist: Blocklist, options: Namespace) -> int:
    from memeapp.analyzer import Analyzer, pipeline_of
    from memeapp.batch.inputs import Inputs, Item, with_wildcards
    from memeapp.batch.resuming import distinct
    from memeapp.cli.paths import skipped_notes, with_stdin
    from memeapp.runtime.workers import in_order

    pipeline = pipeline_of(Analyzer(only="text", device=options.device, offline=options.offline))
    note = options.note and options.note.encode(errors="replace").decode()

    def fingerprint(item: Item) -> tuple[Item, Fingerprint | InputError]:
        try:
            return item, pipeline.fingerprint(inputs.read(item))
        except InputError as error:
            return item, error

    added = failed = 0
    with closing(Inputs()) as inputs:
        items = distinct(inputs.expand(with_stdin(with_wildcards(options.paths))))
        for item, found in in_order(fingerprint, items, pipeline.workers):
            try:
                if isinstance(found, InputError):
                    raise found
                print(f"{blocklist.add(found, note)}\t{printable(item.source)}")
                added += 1
            except InputError as error:
                say(f"memeapp: {item.source}: {error}")
                failed += 1
    for skipped in skipped_notes(inputs):
        say(skipped)
    if not added and not failed:
        raise InputError("There are no pictures there, so nothing was added.")
    return int(failed > 0)


def _list(blocklist: Blocklist) -> None:
    if not blocklist:
        say('The blocklist is empty. "memeapp blocklist add PATH" adds a meme.')
        return
    print("id\tadded\tnote\tmeme")
    for entry in blocklist:
        if entry.fingerprint:
            meme = Fingerprint.unpack(entry.fingerprint).caption[:_SHOWN_LETTERS] or "(no caption)"
        else:
            meme = f"PDQ {(entry.pdq or b'').hex()}"
        cells = str(entry.id), (entry.added or "")[:10], entry.note or "", meme
        print("\t".join(map(printable, cells)))


def _export(blocklist: Blocklist, path: Path) -> None:
    written, left_out = write_entries(blocklist, path)
    print(f"Wrote {_entries(written)} to {printable(str(path))}.")
    if left_out:
        say(f"Left out {_entries(left_out)} with no PDQ hash.")
    if holds_hashes_only(path):
        say("It holds PDQ hashes alone. For a backup or another memeapp, export to .csv or .jsonl.")


def _entries(count: int) -> str:
    return f"{count:,} {'entry' if count == 1 else 'entries'}"
