"""Reads a file's `not_in_prompts`."""

from worlds.loaders.yaml_files.format import KeptOut
from worlds.loaders.yaml_files.setting import Setting
from worlds.loaders.yaml_files.story import FileStory


def chat_of(stated: KeptOut, index: int, setting: Setting, story: FileStory) -> str:
    """Gives the channel that an entry is about, and refuses one that no run could test."""
    place = ("expect", "not_in_prompts", index)
    with setting.document.at(*place, "of"):
        chat = setting.channel(stated.of)
    if not any(line.channel == chat for line in story.lines):
        raise setting.document.problem((*place, "of"), f"nobody speaks in {chat}, so it has no prompts")
    for line in (line for line in story.lines if line.channel):
        is_theirs = set(setting.channels[chat]) <= set(setting.channels[line.channel])
        if is_theirs and stated.words.casefold() in line.text.casefold():
            cause = f"story[{line.number}] says them in {line.channel}, so they are no secret in {chat}"
            raise setting.document.problem((*place, "words"), cause)
    return chat
