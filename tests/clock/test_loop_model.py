"""Random programs end on the virtual loop when, and how, plain arithmetic says."""

import asyncio
from math import inf

from hypothesis import given, reject
from hypothesis import strategies as st

from clock.loop import virtual_run

seconds = st.integers(0, 20)
programs = st.recursive(
    st.tuples(st.sampled_from(["sleep", "sleep", "raise"]), seconds),
    lambda inner: (
        st.tuples(st.sampled_from(["sequence", "group"]), st.lists(inner, min_size=2, max_size=4))
        | st.tuples(st.sampled_from(["timeout", "wait_for", "cancel", "catch"]), st.tuples(seconds, inner))
    ),
    max_leaves=15,
)


def numbered(program, numbers):
    """Each wait gets a binary fraction of its own, so that no two end together and every sum is exact."""
    kind, body = program
    if kind in ("sequence", "group"):
        return kind, [numbered(part, numbers) for part in body]
    if kind in ("sleep", "raise"):
        return kind, body + 2.0 ** -next(numbers)
    return kind, (body[0] + 2.0 ** -next(numbers), numbered(body[1], numbers))


def predict(program, start):
    """When it ends, whether by raising, and the times at which its sleeps are over."""
    kind, body = program
    if kind in ("sleep", "raise"):
        return start + body, kind == "raise", [start + body]
    if kind == "sequence":
        marks = []
        for part in body:
            start, raised, more = predict(part, start)
            marks += more
            if raised:
                break
        return start, raised, marks
    if kind == "group":
        parts = [predict(part, start) for part in body]
        failure = min((end for end, raised, _ in parts if raised), default=inf)
        end = min(failure, max(end for end, _, _ in parts))
        return end, failure < inf, [mark for _, _, marks in parts for mark in marks if mark <= end]
    end, raised, marks = predict(body[1], start)
    if kind == "catch":
        return end, False, marks
    limit = start + body[0]
    return min(end, limit), raised and end < limit, [mark for mark in marks if mark < limit]


async def perform(program, marks):
    kind, body = program
    loop = asyncio.get_running_loop()
    if kind in ("sleep", "raise"):
        await asyncio.sleep(body)
        marks.append(loop.time())
        if kind == "raise":
            raise KeyError
    elif kind == "sequence":
        for part in body:
            await perform(part, marks)
    elif kind == "group":
        async with asyncio.TaskGroup() as group:
            for part in body:
                group.create_task(perform(part, marks))
    elif kind == "catch":
        await raises(body[1], marks)
    else:
        try:
            await limited(kind, body[0], perform(body[1], marks))
        except TimeoutError:
            return


async def limited(kind, limit, work):
    if kind == "timeout":
        async with asyncio.timeout(limit):
            await work
    elif kind == "wait_for":
        await asyncio.wait_for(work, limit)
    else:
        task = asyncio.create_task(work)
        asyncio.get_running_loop().call_later(limit, task.cancel)
        try:
            await task
        except asyncio.CancelledError:
            if asyncio.current_task().cancelling():
                raise


async def raises(program, marks):
    try:
        await perform(program, marks)
    except (KeyError, ExceptionGroup):
        return True
    return False


@given(st.lists(programs, min_size=1, max_size=2), st.booleans())
def test_random_programs_keep_to_the_model(parts, debug):
    async def main():
        loop, marks = asyncio.get_running_loop(), []
        loop.set_debug(debug)
        raised = await raises(program, marks)
        end = loop.time()
        await asyncio.sleep(10_000)  # whatever was not cancelled would show now
        return end, raised, marks

    try:
        program = numbered(("group", parts), iter(range(1, 42)))
    except StopIteration:  # a float has no room for more fractions
        reject()
    end, raised, marks = predict(program, 0)
    assert virtual_run(main()) == (end, raised, sorted(marks))
