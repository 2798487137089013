"""What the page says while the service, its disk or its broker fails. Each of them is real."""

import resource
import signal
import socket
import threading

from playwright.sync_api import expect

from oncodrift.stream.replay import in_order, messages_of
from tests.server.dashboard.live import cohort_of, figure, forgive, live, visit, watched
from tests.services import Broker, Server, need, send, wait_for
from tests.tls import make_certificate

COHORT = cohort_of(40)
FAILED_REQUEST = r"net::ERR_(CONN|EMPTY)"


def profile(row):
    genes = dict(zip(COHORT.genes, COHORT.values[row].tolist(), strict=True))
    return {"sample_id": COHORT.samples[row].sample_id, "genes": genes}


def test_the_page_says_when_the_service_is_away_and_reconnects(page, tmp_path):
    with live(tmp_path) as site:
        site.send(COHORT, 0, 5)
        visit(page, site)
        expect(figure(page, "Samples")).to_have_text("5")
        assert page.errors == []
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page).to_have_title("No answer · oncodrift")
    with watched(page, tmp_path, port=int(site.url.rpartition(":")[2])) as site:
        site.send(COHORT, 5, 9)
        expect(figure(page, "Samples")).to_have_text("9")
        expect(page.locator("#connection")).to_have_text("Live")
        expect(page.get_by_role("alert")).to_be_hidden()
    forgive(page, FAILED_REQUEST)


def test_a_hang_and_a_full_disk_each_show_and_pass(page, tmp_path):
    with Server(tmp_path / "log", "--state", tmp_path / "state") as server:
        server.ready().http.post("/v1/profiles", json=profile(0)).raise_for_status()
        page.clock.install()
        visit(page, server, "sample?id=SYN000001")
        expect(page).to_have_title("Sample SYN000001 · oncodrift")

        # The page's own clock is wound on, so the test does not depend on the machine's speed.
        server.process.send_signal(signal.SIGSTOP)
        page.wait_for_timeout(200)
        page.clock.run_for(5000)
        assert (page.title(), page.inner_text("#connection")) == (
            "No answer · oncodrift",
            "No answer",
        )
        server.process.send_signal(signal.SIGCONT)
        expect(page.locator("#connection")).to_have_text("Live")

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, -1))
        page.get_by_label("Your name").fill("AB")
        page.locator("[name=known]").select_option(label="A new subtype…")
        page.get_by_label("Name of the new subtype").fill("Rare")
        page.keyboard.press("Enter")
        expect(page.locator("#label output")).to_contain_text("“Rare” for SYN000001 failed")
        expect(page.locator("#banner[data-tone=bad]")).to_have_text("The service has a fault")
        assert server.status()["health"]["state"] == "fault"
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
        expect(page.locator("#banner")).to_be_hidden()
        page.get_by_role("button", name="Save the label").click()
        expect(page.locator("#label output")).to_contain_text("Saved “Rare”")
        page.goto("about:blank")
    forgive(page, "status of 503")


def test_the_lag_tile_counts_what_waits_for_the_learner(page, tmp_path):
    with watched(page, tmp_path) as site:
        busy, done = threading.Event(), threading.Event()
        site.service.loop.submit(lambda _: (busy.set(), done.wait(120)), alone=True)
        busy.wait()
        try:
            site.service.summary()
            waiting = site.service.status().lag
            waiting += len(site.service.submit_all([*messages_of(in_order([COHORT])[:7])]))
            visit(page, site)
            expect(figure(page, "Lag")).to_have_text(str(waiting))
        finally:
            done.set()
        expect(figure(page, "Samples")).to_have_text("7")
        expect(figure(page, "Lag")).to_have_text("0")


def test_kafkas_rejections_and_a_dead_broker_show_over_tls(page, tmp_path):
    need("java")
    certificate, key = make_certificate(tmp_path)
    with Broker(tmp_path) as broker:
        options = "--state", tmp_path / "state", *broker.ready().options("lab")
        send(broker.cluster("lab"), "profiles", [profile(0), b"{not json"])
        tls = "--tls-cert", certificate, "--tls-key", key
        with Server(
            tmp_path / "log", *options, *tls, env={"ONCODRIFT_TOKEN": "open-sesame"}
        ) as server:
            server.url = server.url.replace("http:", "https:")
            wait_for(lambda: server.check() or listens(server.port), "the service")
            visit(page, server, "rejected")
            page.get_by_label("Access token").fill("open-sesame")
            page.keyboard.press("Enter")
            expect(page.locator("tbody tr")).to_contain_text("lab.profiles, partition")
            expect(page.locator("tbody tr")).to_contain_text("not valid JSON")
            page.get_by_role("link", name="Overview").click()
            expect(page.locator(".verdict")).to_contain_text("Warming up")
            broker.kill()
            expect(page.locator(".headline[data-tone=bad]")).to_contain_text(
                "Kafka", timeout=120_000
            )
            expect(page).to_have_title("The service has a fault · oncodrift")
            page.goto("about:blank")


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
