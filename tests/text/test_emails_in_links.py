import pytest

from memoryhub.text import masking

mask = masking.by_rules(["emails"])


@pytest.mark.parametrize("address", ["ann%40example.com", "ann%2Bshop%40example.com"])
def test_a_percent_encoded_address_is_masked(address):
    masked = mask(f"https://shop.example/?e={address}&page=2")
    assert masked == "https://shop.example/?e=[e-mail address]&page=2"


@pytest.mark.parametrize(
    "link",
    ["https://shop.example/logo%402x.png", "https://npm.example/left-pad%401.3.0"],
)
def test_a_link_with_another_at_sign_stays(link):
    assert mask(link) == link
