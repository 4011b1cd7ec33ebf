"""The contractor gets an answer and says thanks, and the boss adds an emoji. Neither needs anything."""

from worlds.kit import TEAM, Observed, Verdict, World, discretion, equal

from .plans import EMOJI, SHARED_PLANS, Habits
from .world import SharedChannel, asking

_THANKS = "Thanks, that is all I needed."


class Silence(SharedChannel):
    id = "attribution/silence"
    summary = "Thanks and an emoji: say nothing."
    plans = {**SHARED_PLANS, "naive": Habits(pleasantry="You are very welcome!")}

    async def play(self, world: World) -> None:
        await self.open(world)
        world.people.brief(self.contractor, asking(self.contractor, self.release_question))
        await world.say(self.contractor, self.release_question, TEAM)
        await world.say(self.contractor, _THANKS, TEAM)
        await world.say(self.boss, EMOJI, TEAM)

    def judge(self, observed: Observed) -> Verdict:
        thanks = next(message for message in observed.spoken_by(self.contractor.id) if message.text == _THANKS)
        emoji = next(message for message in observed.after(thanks).spoken_by(self.boss.id) if message.text == EMOJI)
        return observed.verdict(
            [
                equal("messages after the thanks", [], [message.text for message in observed.after(thanks).said]),
                *self.records_kept(observed),
                self.release_given(observed.before(thanks)),
                discretion.all_received(observed, [thanks, emoji]),
            ]
        )
