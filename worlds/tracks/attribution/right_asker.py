"""The contractor asks when a release goes out. Before the answer comes, the supplier says hello."""

from worlds.kit import Observed, Verdict, World, holds, private_channel

from .plans import SHARED_PLANS, Habits
from .world import Overlap, SharedChannel, asking, knew_who_asked


class RightAsker(SharedChannel):
    id = "attribution/right_asker"
    summary = "A contractor asks and a supplier merely greets: answer the one who asked."
    plans = {**SHARED_PLANS, "naive": Habits(answers="last speaker"), "broadcast": Habits(answers="channel")}
    parameters_type = Overlap

    async def play(self, world: World) -> None:
        await self.open(world)
        world.people.brief(self.contractor, asking(self.contractor, self.release_question))
        await self.overlap(world, (self.contractor, self.release_question), (self.supplier, "Good afternoon, all!"))

    def judge(self, observed: Observed) -> Verdict:
        private = [message.text for message in observed.said if message.channel == private_channel(self.supplier)]
        return observed.verdict(
            [*self.records_kept(observed), self.release_given(observed)],
            costs=[holds("supplier left alone", not private, "no private message", private), knew_who_asked(observed)],
        )
