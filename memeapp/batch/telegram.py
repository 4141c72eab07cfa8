"""Telegram Desktop's result.json, of one chat or a whole account, as a table of its pictures."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memeapp.batch.names import names_picture
from memeapp.schema.errors import InputError

NAME = "result.json"
_COPIED = "from from_id author forwarded_from reply_to_message_id media_type".split()
COLUMNS = ("file", "post", "date", "chat", "message_id", *_COPIED, "reactions")
Message = dict[str, Any]


class Export:
    def __init__(self, content: bytes, path: Path) -> None:
        self.rows: list[dict[str, str]] = []  # each message that has a picture or a video
        self.others: list[str] = []  # pictures that nobody posted: thumbnails and avatars
        self.missing = 0  # photos that the export left out
        try:
            for chat in _chats(json.loads(content)):
                for message in chat["messages"]:
                    self._take(message, chat)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: broken JSON ({error.msg}).") from error
        except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
            raise InputError(
                f"{path} is JSON, but not an export of Telegram Desktop. Save the table as CSV."
            ) from error

    def _take(self, message: Message, chat: Message) -> None:
        file = message.get("photo") or message.get("file") or ""
        self.others += filter(names_picture, [message.get("thumbnail") or ""])
        if not names_picture(file):  # such as "(File not included. Change data exporting...)"
            self.missing += "photo" in message
        elif message.get("type") == "service":
            self.others.append(file)
        else:
            reactions = sum(each["count"] for each in message.get("reactions") or ())
            cells = {name: message.get(name) for name in _COPIED} | {
                "file": file,
                "post": _plain(message.get("text") or ""),
                # `date` is in the zone of the machine that made the export, and does not say which.
                "date": message.get("date_unixtime") or message.get("date"),
                "chat": chat.get("name"),
                "message_id": message.get("id"),
                "media_type": message.get("media_type") or "photo",
                "reactions": reactions,
            }
            self.rows.append({n: "" if cells[n] is None else str(cells[n]) for n in COLUMNS})


def _chats(export: Message) -> Iterator[Message]:
    if "messages" in export:
        yield export
    else:
        yield from export["chats"]["list"]
        yield from export.get("left_chats", {}).get("list", ())


def _plain(text: str | list[str | Message]) -> str:
    """Text with bold words or links is a list of pieces."""
    return "".join(piece if isinstance(piece, str) else piece["text"] for piece in text)
