"""Scattered sleeps on the virtual loop, beside three other virtual clocks."""

import asyncio
import gc
import math
import random
import statistics
import sys
import time

import looptime
import simpy
import trio
import trio.testing

import simengine

SLEEPERS, SLEEPS, REPEATS = 1000, 100, 5
TARGET = 6  # times looptime

Naps = list[list[float]]


async def _nap(sleep, lengths: list[float]) -> None:
    for seconds in lengths:
        await sleep(seconds)


async def _on_asyncio(naps: Naps) -> float:
    await asyncio.gather(*(_nap(asyncio.sleep, lengths) for lengths in naps))
    return asyncio.get_running_loop().time()


def with_simengine(naps: Naps) -> float:
    return simengine.virtual_run(_on_asyncio(naps))


def with_looptime(naps: Naps) -> float:
    with asyncio.Runner(loop_factory=lambda: looptime.new_event_loop(start=0, noop_cycles=0)) as runner:
        return runner.run(_on_asyncio(naps))


def with_trio(naps: Naps) -> float:
    async def everyone() -> float:
        async with trio.open_nursery() as tasks:
            for lengths in naps:
                tasks.start_soon(_nap, trio.sleep, lengths)
        return trio.current_time()

    return trio.run(everyone, clock=trio.testing.MockClock(autojump_threshold=0))


def with_simpy(naps: Naps) -> float:
    world = simpy.Environment()
    for lengths in naps:
        world.process(world.timeout(seconds) for seconds in lengths)
    world.run()
    return world.now


def main() -> None:
    draws = random.Random(0)
    naps = [[draws.randrange(1, 60_001) / 1000 for _ in range(SLEEPS)] for _ in range(SLEEPERS)]
    clocks = {"simengine": with_simengine, "looptime": with_looptime, "Trio": with_trio, "SimPy": with_simpy}
    rates = {name: [] for name in clocks}
    for _ in range(REPEATS):  # in turn, so that a slow spell of the machine falls on all
        for name, run in clocks.items():
            gc.collect()
            began = time.process_time()
            if not math.isclose(run(naps), max(map(sum, naps)), abs_tol=1e-3):
                sys.exit(f"{name} ended at the wrong time")
            rates[name].append(SLEEPERS * SLEEPS / (time.process_time() - began))
    medians = {name: statistics.median(each) for name, each in rates.items()}
    for name, rate in medians.items():
        print(f"{name:10}{rate:>10,.0f} sleeps a CPU second; simengine is {medians['simengine'] / rate:.2f} times that")
    print(f"at least {TARGET} times looptime: {(met := medians['simengine'] >= TARGET * medians['looptime'])}")
    sys.exit(not met)


if __name__ == "__main__":
    main()
