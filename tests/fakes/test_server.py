import socket
from urllib.parse import urlsplit

import pytest
import requests

from tests.fakes.server import DROP, FakeServer, RefusedError, Reply, route


class FakeShop(FakeServer):
    def __init__(self):
        super().__init__()
        self.orders = []

    @route("POST", "/orders/{customer}")
    def order(self, request, customer):
        if not request.json:
            raise RefusedError(422, self.error_body("Empty order"))
        self.orders.append(customer)
        return Reply(201, self.orders)

    @route("GET", "/share/{path*}")
    def share(self, request, path):
        return {"path": path, "each": 10 // int(request.arg("between"))}

    def buy(self, customer="ann"):
        return requests.post(f"{self.url}/orders/{customer}", json={"tea": 1}, timeout=5)


@pytest.fixture
def shop():
    with FakeShop() as shop:
        yield shop


def test_routes_get_decoded_segments_and_the_query(shop):
    reply = requests.get(f"{shop.url}/share/a%20b/c?between=2", timeout=5)

    assert reply.json() == {"path": "a b/c", "each": 5}


def test_the_log_keeps_each_reply_as_it_was_sent(shop):
    shop.buy("ann")
    shop.buy("bob")
    requests.post(f"{shop.url}/orders/cy", timeout=5)

    assert [exchange.reply.body for exchange in shop.exchanges] == [
        ["ann"],
        ["ann", "bob"],
        {"message": "Empty order"},
    ]


def test_a_failure_has_no_effect_and_wears_off(shop):
    shop.fail("POST", "/orders/*", times=2)
    shop.rate_limit("POST", "/orders/*", 7)

    replies = [shop.buy() for _ in range(4)]

    assert [reply.status_code for reply in replies] == [503, 503, 429, 201]
    assert replies[2].headers["Retry-After"] == "7"
    assert shop.orders == ["ann"]


def test_a_lost_reply_has_its_effect(shop):
    shop.lose_reply("POST", "/orders/ann")
    shop.lose_reply("POST", "/orders/bob", drop=True)

    assert shop.buy("ann").status_code == 502
    with pytest.raises(requests.ConnectionError):
        shop.buy("bob")
    assert shop.orders == ["ann", "bob"]


def test_callbacks_stand_on_both_sides_of_the_effect(shop):
    seen = []
    shop.before_effect = shop.after_effect = lambda request: seen.append(len(shop.orders))

    shop.buy()

    assert seen == [0, 1]


def test_a_callback_can_prevent_the_effect(shop):
    shop.before_effect = lambda request: DROP

    with pytest.raises(requests.ConnectionError):
        shop.buy()
    assert shop.orders == []


def test_a_bug_in_a_fake_fails_the_test():
    with pytest.raises(ZeroDivisionError), FakeShop() as shop:
        requests.get(f"{shop.url}/share/tea?between=0", timeout=5)


def test_a_request_whose_body_never_came_has_no_effect(shop):
    with socket.create_connection(("127.0.0.1", urlsplit(shop.url).port)) as client:
        client.sendall(b"POST /orders/ann HTTP/1.1\r\nContent-Length: 10\r\n\r\n")
        client.shutdown(socket.SHUT_WR)

        assert client.recv(100) == b""
    assert shop.exchanges == []
