"""Which programs the shim can be loaded into."""

import struct
from pathlib import Path

_INTERPRETER = 3  # PT_INTERP, the segment that names the dynamic loader
_LONGEST_CHAIN = 4  # of scripts that interpret scripts, as in the kernel


def is_static(path: str | Path) -> bool:
    """Whether this program, or the interpreter on its `#!` line, starts without the dynamic loader."""
    try:
        for _ in range(_LONGEST_CHAIN + 1):
            if not Path(path).is_file():
                break
            with Path(path).open("rb") as file:
                head = file.read(65536)
            if not head.startswith(b"#!"):
                return head.startswith(b"\x7fELF") and _INTERPRETER not in _segment_types(head)
            path = head[2:].split(b"\n")[0].split()[0].decode()
    except (OSError, ValueError, IndexError, OverflowError, struct.error):
        pass  # it will not start at all, and that has its own message
    return False


def _segment_types(elf: bytes) -> list[int]:
    order = "<" if elf[5] == 1 else ">"
    start, size, count = struct.unpack_from(order + ("32xQ14xHH" if elf[4] == 2 else "28xI10xHH"), elf)
    return [struct.unpack_from(f"{order}I", elf, start + index * size)[0] for index in range(count)]
