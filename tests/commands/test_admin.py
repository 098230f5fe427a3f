import json

from sqlalchemy import select

from campaign.activity import Event
from campaign.folder import Campaign
from campaign.schema import Entry
from tests.support.rasters import chips


def test_a_tile_is_acted_on_by_name_and_that_is_logged(run, tmp_path):
    before, after, masks = chips(tmp_path / "in", 3)
    run("init")
    run("add", before, after)
    run("add", "--labels", masks)
    assert run("tiles", "gold", "chip1") == "Made chip1 gold.\n"
    assert "There is no tile chip9" in run("tiles", "reopen", "chip9", fails=True)
    with Campaign(tmp_path).session() as session:
        assert session.scalars(select(Entry).filter_by(role="gold")).one().tile.name == "chip1"
        last = session.scalars(select(Event).order_by(Event.id.desc())).first()
    assert (last.actor, last.text) == ("command line", "Made chip1 gold.")


def test_the_password_stays_until_a_new_one_is_asked_for(run):
    run("init")
    first, again, new, kept = (
        json.loads(run("password", "--json", *more))["password"] for more in ([], [], ["--new"], [])
    )
    assert first == again != new == kept
