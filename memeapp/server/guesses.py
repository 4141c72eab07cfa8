"""Slows down the guessing of passwords."""

import math
from collections import Counter
from time import monotonic

MOST_WRONG = 10  # for one account, in a minute
_MINUTE = 60


class TooManyGuesses(Exception):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many wrong passwords for this account. Try again in {seconds} s.")
        self.seconds = seconds


class Guesses:
    """Counts by account, as a guesser may have many addresses. An address that has given the right
    password is counted apart, so that strangers cannot lock out a working bot."""

    def __init__(self) -> None:
        self._wrong = Counter[tuple[str, str | None]]()
        self._known: set[tuple[str, str | None]] = set()
        self._ends = 0.0

    def judge(self, account: str, address: str | None, is_right: bool) -> bool:
        """Past the limit the right password is refused too, or the answer would give it away."""
        if (now := monotonic()) >= self._ends:
            self._wrong.clear()
            self._ends = now + _MINUTE
        key = account, address if (account, address) in self._known else None
        if self._wrong[key] >= MOST_WRONG:
            raise TooManyGuesses(math.ceil(self._ends - now))
        if is_right:
            self._known.add((account, address))
        else:
            self._wrong[key] += 1
        return is_right
