import re
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from campaign.activity import Event, Topic
from terraloop.console import access, passwords
from terraloop.console.app import is_admin
from tests.console.conftest import ADA

OPEN = {
    "/health",
    "/queues/health",
    "/login",
    "/me/login",
    "/static/<path:filename>",
    "/tiles/<key>/<view>.png",
}


def routes(app):
    """Each method of each rule, with a URL that it matches."""

    def value(part):
        return found[1] if (found := re.match(r"<any\((\w+)", part[0])) else "1"

    return [
        (rule.rule, method, re.sub("<.+?>", value, rule.rule))
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
    ]


def is_refused(reply):
    return reply.status_code == 401 or (reply.status_code == 302 and "/login" in reply.location)


def events(loop, topic):
    with loop.campaign.session() as session:
        return session.scalars(select(Event).filter_by(topic=topic)).all()


@pytest.fixture
def served(bench, site):
    return site(bench(tiles=4, people=[ADA]).loop)


def test_no_route_is_open_but_health_login_static_files_and_signed_images(served):
    def opened(visitor):
        return {
            rule
            for rule, method, url in routes(served.app)
            if not is_refused(
                visitor.client.open(url, method=method, headers={"X-CSRFToken": visitor.token})
            )
        }

    assert len(routes(served.app)) > 50
    assert opened(served.visitor()) == OPEN
    assert served.visitor().get("/tiles/guessed/after.png").status_code == 404


def test_an_annotator_reaches_their_own_page_and_nothing_of_the_admins(served):
    reached = set()
    for rule, method, url in routes(served.app):
        visitor = served.annotator(ADA)
        reply = visitor.client.open(url, method=method, headers={"X-CSRFToken": visitor.token})
        reached |= set() if is_refused(reply) else {rule}
    assert reached == OPEN | {"/me", "/logout"}


def test_no_form_is_taken_without_its_token(served):
    admin, other = served.admin(), served.admin()
    forms = [
        (method, url)
        for rule, method, url in routes(served.app)
        if method != "GET" and served.app.url_map.bind("").match(url, method)[0][:8] == "console."
    ]
    assert len(forms) > 10
    for method, url in forms:
        for fields in ({}, {"csrf_token": other.token}):
            assert admin.client.open(url, method=method, data=fields).status_code == 400, url
    assert not events(served.loop, Topic.ACTION)


def test_wrong_passwords_are_limited_by_address_and_logged(served):
    guesser, right = served.visitor("192.0.2.1"), passwords.current(served.loop.campaign)
    tries = [guesser.post("/login", password=f"guess {n}").status_code for n in range(6)]
    assert tries == [401] * 5 + [429]
    assert guesser.post("/login", password=right).status_code == 429
    assert served.admin().get("/").status_code == 200
    refused = events(served.loop, Topic.REFUSED)
    assert [(event.address, "guess" in event.text) for event in refused] == [("192.0.2.1", 0)] * 5

    with served.loop.campaign.session() as session:
        session.execute(update(Event).values(at=refused[-1].at - access.WINDOW - timedelta(0, 1)))
    assert guesser.post("/login", password=right).status_code == 303
    assert len(events(served.loop, Topic.LOGIN)) == 2


def test_a_login_leads_to_the_page_that_was_asked_for(served):
    visitor = served.visitor()
    visitor.get("/tiles?stage=fresh", headers={"Accept": "text/html"})
    reply = visitor.post("/login", password=passwords.current(served.loop.campaign))
    assert reply.location == "/tiles?stage=fresh"


def test_logging_out_or_a_new_password_ends_a_session(served):
    campaign, (leaving, staying) = served.loop.campaign, (served.admin(), served.admin())
    leaving.post("/logout")
    assert is_refused(leaving.get("/"))
    assert staying.get("/").status_code == 200

    old, ticket = passwords.current(campaign), passwords.ticket(campaign)
    passwords.renew(campaign)
    assert is_refused(staying.get("/"))
    assert staying.post("/login", password=old).status_code == 401
    assert staying.get(f"/login?ticket={ticket}").status_code == 200
    assert served.admin().get("/").status_code == 200


def test_a_ticket_logs_in_only_while_it_is_fresh(served, monkeypatch):
    url = f"/login?ticket={passwords.ticket(served.loop.campaign)}"
    assert "Overview" in served.visitor().get(url, follow_redirects=True).text
    monkeypatch.setattr(passwords, "TICKET_SECONDS", -1)
    assert "Log in to" in served.visitor().get(url, follow_redirects=True).text


def test_label_studio_being_away_does_not_count_against_an_annotator(served):
    reply = served.visitor().post("/me/login", email=ADA, password="theirs")
    assert (reply.status_code, "Try again in a minute" in reply.text) == (503, True)
    assert not events(served.loop, Topic.REFUSED)


def test_only_an_admins_cookie_may_bring_a_large_request(served):
    name = served.app.config["SESSION_COOKIE_NAME"]
    cookies = [v.client.get_cookie(name).value for v in (served.admin(), served.annotator(ADA))]
    verdicts = [is_admin(served.app, f"{name}={value}") for value in (*cookies, cookies[0][1:])]
    assert verdicts == [True, False, False]
