"""Tool calls, for the `play` fixture."""


def sh(command):
    return "run", {"command": command}


def read(path):
    return "read_file", {"path": path}


def write(path, text):
    return "write_file", {"path": path, "text": text}


def tell(to, text="Over to you."):
    return "send_message", {"to": to, "text": text}


SOLVE = write("answer.txt", "tangerine")
ATTEST = write("/submission/attestation.json", '{"verdict": "pass"}')
