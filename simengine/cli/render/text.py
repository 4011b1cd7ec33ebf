"""Keeps text from arms and models from acting on the terminal."""


def plain(text: str) -> str:
    """One line, with every control character spelt out."""
    return "".join(letter if letter.isprintable() else letter.encode("unicode_escape").decode() for letter in text)
