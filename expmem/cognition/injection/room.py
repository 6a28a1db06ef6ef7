"""How much text may still be given."""

from dataclasses import dataclass

# Hosts cut a hook's answer at 10,000, some in characters and some in bytes.
ANSWER_BYTES = 9_600


@dataclass
class Room:
    chars: int
    bytes: int = ANSWER_BYTES

    def fits(self, *lines: str) -> bool:
        chars, size = _measure(lines)
        return chars <= self.chars and size <= self.bytes

    def take(self, *lines: str) -> None:
        chars, size = _measure(lines)
        self.chars -= chars
        self.bytes -= size

    def at_most(self, chars: int) -> "Room":
        return Room(min(self.chars, chars), self.bytes)

    def less(self, chars: int) -> "Room":
        return Room(self.chars - chars, self.bytes - chars * 2)


def _measure(lines: tuple[str, ...]) -> tuple[int, int]:
    text = "".join(f"{line}\n" for line in lines if line)
    return len(text), len(text.encode(errors="replace"))
