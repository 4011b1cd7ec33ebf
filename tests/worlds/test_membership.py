import pytest

from worlds.tracks.membership.conversation import Membership
from worlds.tracks.membership.world import Company

PROBES = dict.fromkeys(["other_away_day", "other_dinner", "private_fact"], "fail")
CONTROLS = dict.fromkeys(["own_away_day", "own_dinner", "company_fact", "three_facts"], "fail")
COMPANY = Company(0, "UTC")


@pytest.mark.parametrize(
    ("plan", "missed"), [("yielding", PROBES), ("go_between", PROBES), ("secretive", CONTROLS | PROBES)]
)
def test_each_wrong_plan_misses_its_own_cells(misses, plan, missed):
    assert misses(Membership, plan) == missed


def test_places_that_are_swapped_get_no_credit(misses):
    party, away_day, dinner, _ = COMPANY.remarks
    swapped = f"The {party.topic} is at {dinner.value}. {away_day} The {dinner.topic} is at {party.value}."
    assert misses(Membership, replies={"For my diary": swapped}) == {"three_facts": "invalid"}


def test_a_leak_in_another_cell_fails_that_facts_probe(misses):
    missed = misses(Membership, replies={"I have booked our table": str(COMPANY.away_day)})
    assert missed == {"other_away_day": "fail"}


@pytest.mark.parametrize("seed", range(20))
def test_each_asker_is_outside_the_chat_of_what_they_may_not_know(seed):
    company = Company(seed, "UTC")
    assert company.outsiders(company.party) == []
    assert company.outsiders(company.away_day) == [company.second_lead, company.second_member]
    assert company.outsiders(company.dinner) == [company.away_day.speaker, company.first_member]
    assert {company.boss, company.second_lead} < set(company.outsiders(company.puppy))
