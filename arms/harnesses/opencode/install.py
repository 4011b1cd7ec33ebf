"""Finds or installs OpenCode's binary, which holds its own runtime, and ripgrep."""

import platform
import shutil
from collections.abc import Callable
from pathlib import Path

from arms.sandbox.installs import install_node, installed, run_npm
from simengine._base.errors import SetupError, UsageError

VERSION = "1.19.5"


def install_opencode(show: Callable[[str], None]) -> Path:
    package = _package()

    def build(folder: Path) -> None:
        node = install_node(show)
        show(f"installing OpenCode {VERSION} into {folder} (first use only)")
        folder.mkdir()
        options = ["--prefix", str(folder), "--ignore-scripts", "--no-package-lock"]
        run_npm("OpenCode", node, ["install", *options, f"{package}@{VERSION}"], folder)

    return installed("opencode", [package, VERSION], build) / "node_modules" / package / "bin/opencode"


def built_binary(checkout: Path) -> Path:
    """Building OpenCode takes Bun and the network, so it is left to the user."""
    inside = Path("packages/opencode/dist", _package(), "bin/opencode")
    binary = checkout if checkout.is_file() else checkout / inside
    if not binary.is_file():
        raise UsageError(
            f"{checkout} holds no build of OpenCode: build {inside} in it, or set arm.checkout to the binary itself"
        )
    return binary


def find_ripgrep() -> Path | None:
    """Find the system's ripgrep."""
    found = shutil.which("rg")
    return Path(found).resolve() if found else None


def _package() -> str:
    """Name the one of opencode-ai's platform packages that runs here. Installing opencode-ai would bring two."""
    match platform.system(), platform.machine():
        case "Linux", "aarch64":
            return "opencode-linux-arm64"
        case "Linux", "x86_64":
            return "opencode-linux-x64" + ("" if "avx2" in Path("/proc/cpuinfo").read_text() else "-baseline")
    raise SetupError("the opencode arm needs Linux on x86-64 or ARM64")
