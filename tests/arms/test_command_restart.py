import pytest

import simengine
from tests.tour import Tour

pytestmark = pytest.mark.sandbox

# The first process reads one message and the start of the next. The others echo all.
BOT = """
    if not os.path.exists("started"):
        open("started", "w").close()
        line = b""
        while not line.endswith(b"\\n"):
            line += os.read(0, 1)
        say("team", json.loads(line)["text"])
        os.read(0, 5)
        time.sleep(1e8)
    while True:
        say("team", hear()["text"])
"""


class Restarts(Tour):
    async def play(self, world):
        for kill, up, down in ((True, ["read", "half read"], "while killed"), (False, ["again"], "while stopped")):
            for text in up:
                world.chat.speak("dana", "team", text)
            await world.quiet()
            await world.stage.stop_arm(kill)
            world.chat.speak("dana", "team", down)
            await world.stage.start_arm()
            await world.quiet()


def test_each_message_is_delivered_once_across_restarts(bot, tmp_path):
    (result,) = simengine.run(Restarts, arm=bot(BOT), out=tmp_path / "runs").runs
    said = [each.text for each in simengine.read_events(result.path) if each.kind == "message" and each.actor != "dana"]
    assert said == ["read", "half read", "while killed", "again", "while stopped"], result.reason
