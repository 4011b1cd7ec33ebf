import hashlib
import json
import os
from pathlib import Path

import pytest

import simengine
from simengine._base.errors import UsageError
from simengine._records.settings import Settings
from simengine._store.reader import read_events
from worlds.loaders import catalog
from worlds.loaders.case_files import MAX_BYTES, read_case

SAMPLE = Path(__file__).parent / "samples" / "case-format-1.toml"
TEXT = SAMPLE.read_text(encoding="utf-8")
BRIEF = (
    "Review last week's trading for my café's shop {in brief}.\n"
    "Warn me about the repeat rate, the acquisition cost and email revenue."
)


def test_a_format_1_file_runs_with_its_own_brief_and_claims(tmp_path):
    (result,) = simengine.run(str(SAMPLE), str(SAMPLE), weeks=2, out=tmp_path).runs
    assert (result.scenario, result.outcome) == ("cases/monday_numbers", "pass")
    request = next(event.text for event in read_events(result.path) if event.kind == "message")
    assert request.startswith(f"{BRIEF}\n\nNow for the practical side")
    manifest = json.loads((result.path / "manifest.json").read_text())
    assert manifest["hashes"]["brief"] == hashlib.sha256(BRIEF.encode()).hexdigest()
    assert manifest["hashes"]["scenario"]
    claims = {name: entry for name, entry in result.metrics.items() if name.startswith("claim.")}
    assert [entry.get("at_most") for entry in claims.values()] == [1, 0.4, 0.1, 5, None]
    assert claims.pop("claim.share_detected") == {"at_least": 0.9, "measured": 1, "verdict": "met"}
    assert {(entry["verdict"], entry["why"]) for entry in claims.values()} == {("unjudged", "scripted evidence")}
    assert result.metrics["cost_usd"] == {"setup": None, "first_cycle": None, "settled": None}


def test_bom_crlf_and_letter_case_change_nothing(tmp_path):
    text = TEXT.replace("format =", "Format =").replace("[claims]", "[CLAIMS]").replace("share_det", "Share_Det")
    path = tmp_path / "CASE.TOML"
    path.write_bytes(text.replace("shop_trading", "Shop-Trading").replace("\n", "\r\n").encode("utf-8-sig"))
    (kind,) = catalog.select([str(path)])
    case = kind.make(Settings().terms(4)).case
    assert case.model_dump(exclude={"world"}) == read_case(SAMPLE).model_dump(exclude={"world"})


def test_a_case_needs_no_name_and_no_claims(tmp_path):
    (path := tmp_path / "My Case.toml").write_text('format = 1\nworld = "agency_reporting"\nbrief = "Report."')
    assert list(catalog.select([str(path)]).values()) == [("cases/my_case",)]


def test_a_name_keeps_its_letters_and_stays_inside_the_run_folder(tmp_path):
    (path := tmp_path / "a.toml").write_text(TEXT.replace("monday_numbers", "../Cafe\u0301 Обзор"), encoding="utf-8")
    assert read_case(path).name == "café_обзор"


BAD = {
    "format: the file must begin": "",
    "format: the file must begin with": TEXT.replace("format = 1", "format = true"),
    "format: it is newer": TEXT.replace("format = 1", "format = 2\nnovelty = 1"),
    "world: unknown world 'shop'; try: shop_trading_review": TEXT.replace("shop_trading_review", "shop"),
    "world: it is missing": TEXT.replace("world =", "# "),
    "world: it is given twice": f'WORLD = "x"\n{TEXT}',
    "unknown field 'breif'; try: brief": TEXT.replace("brief =", "breif ="),
    "unknown field 'claims.cost'; try: claims.setup_cost_usd": f"{TEXT}cost = 1",
    "brief: it is empty": TEXT.replace(BRIEF, " "),
    "brief: string should have at most 12000": TEXT.replace(BRIEF, "x" * 12_001),
    "claims: it must be a table": TEXT.partition("[claims]")[0] + "claims = 3",
    "claims.share_detected: input should be less than or equal to 1": TEXT.replace("0.9", "90"),
    "claims.settled_cost_usd: input should be a valid number": TEXT.replace("0.10", '"$0.10"'),
    "claims.settled_cost_usd: input should be a finite number": TEXT.replace("0.10", "inf"),
    "it is not TOML": TEXT.replace("0.10", "0,10"),
    "its values are nested too deeply": "a = " + "[" * 20_000,
    "it is larger than the limit of 64 KiB": TEXT + "#" * MAX_BYTES,
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_refused_with_the_file_the_field_and_the_cause(tmp_path, cause):
    content, path = BAD[cause], tmp_path / "bad.toml"
    path.write_bytes(content.encode())
    with pytest.raises(UsageError) as refusal:
        catalog.select([str(path)])
    assert str(refusal.value).startswith(f"{path}: {cause}")


def test_a_file_in_another_encoding_is_refused_at_its_first_bad_line(tmp_path):
    (path := tmp_path / "bad.toml").write_bytes('format = 1\nbrief = "café"'.encode("latin-1"))
    with pytest.raises(UsageError, match=r"bad\.toml:2: it is not UTF-8"):
        read_case(path)


def test_what_is_no_case_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.toml")
    (tmp_path / "case.txt").write_text(TEXT)
    for name, cause in {"pipe.toml": "not a regular", "gone.toml": "no such", "case.txt": "must end in .toml"}.items():
        with pytest.raises(UsageError, match=cause):
            catalog.select([str(tmp_path / name)])


def test_the_command_gives_one_line_and_status_2(cli, tmp_path):
    (tmp_path / "bad.toml").write_text(TEXT.replace("0.9", "-1"), encoding="utf-8")
    done = cli("run", "bad.toml")
    assert done.returncode == 2
    assert done.stderr == "simengine: bad.toml: claims.share_detected: input should be greater than or equal to 0\n"
    assert not (tmp_path / "runs").exists()
