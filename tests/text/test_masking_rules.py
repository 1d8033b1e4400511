import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.text import masking
from memoryhub.text.sensitive import holds_secret

mask = masking.by_rules(masking.RULES)
VISA = "4111 1111 1111 1111"


@pytest.mark.parametrize(
    "card",
    [
        VISA,
        "5555555555554444",
        "4012-8888-8888-1881",
        "4111.1111.1111.1111",
        "4111  1111  1111  1111",
        "4111\u00a01111\u00a01111\u00a01111",
        "4111\u20091111\u20091111\u20091111",
        "4111\r\n1111\r\n1111\r\n1111",
        "4111 - 1111 - 1111 - 1111",
        "４１１１　１１１１　１１１１　１１１１",
        "3782 822463 10005",
        "6205 5000 0000 0000 004",
    ],
)
@pytest.mark.parametrize(
    "sentence",
    [
        "{}",
        "{} 12/27",
        "{} 123",
        "{} 1227 123",
        "{}exp 12/27",
        "12/2027 {}",
        "no.{}",
        "Visa-{}",
        "Refund my order to {}.",
        "卡号是{}，谢谢",
        "{0} {0}",
        "{0} 12/27 {0}",
    ],
)
def test_a_card_goes_however_it_is_written(card, sentence):
    assert mask(sentence.format(card)) == sentence.format("[card number]")


@pytest.mark.parametrize(
    ("sentence", "card"),
    [
        ("My card is {}", "41 11 11 11 11 11 11 11"),
        ("My card number is {}", "4111 1111 1111 1112"),
        ("Use this for the order: {}", "4111111111111111"),
    ],
)
def test_the_words_before_a_doubtful_card_decide(sentence, card):
    assert mask(sentence.format(card)) == sentence.format("[card number]")


@pytest.mark.parametrize(
    ("sentence", "secret"),
    [
        ("my password is {}", "hunter2"),
        ("My password is {}, can you check?", "Tr0ub4dor&3"),
        ("My password is {}.", "sunshine"),
        ("my password is {} and it fails", "sunshine"),
        ("pw: {}", "sunshine"),
        ("user: bob pw: {} thanks", "sunshine"),
        ("user: bob pass: {}", "hunter2"),
        ("The passphrase is {}.", "correct horse battery staple"),
        ("My password is {}", "correct-horse-battery-staple"),
        ('The password is "{}".', "open sesame"),
        ("I changed my password to {} today", "Blue77"),
        ("{} is my password", "hunter2"),
        ("The password for my bank is {}", "hunter2"),
        ("My PIN is {}", "4821"),
        ("PIN {} is refused", "4821"),
        ("CVV: {}", "123"),
        ("The one-time code is {}", "104 992"),
        ("My mother's maiden name is {}", "Kowalski"),
        ("Use {} for now", "sk-abcdefghijklmnop1234"),
        ("Authorization: Bearer {}", "abc123def456ghi789"),
        ("api_key={}.", "a1" * 100),
        ("DB_PASSWORD={}&debug=1", "toor"),
        ("postgres://app:{}@db/shop", "toor"),
        ('{{"password": "{}"}}', "x"),
        ('It sent {{"apiKey": "{}"}} back', "x"),
        ("Mein Passwort ist {}", "Sommer2023"),
        ("我的密码是{}，登录不了", "abc12345"),
    ],
)
def test_a_secret_goes_where_its_value_is_given(sentence, secret):
    assert mask(sentence.format(secret)) == sentence.format("[secret]")


@pytest.mark.parametrize(
    ("sentence", "phone"),
    [
        ("It's {}.", "+44 7700 900123"),
        ("It's {}.", "+44 (0)20 7946 0123"),
        ("It's {}.", "020 7946 0958"),
        ("It's {}.", "06 39 98 12 34"),
        ("It's {}.", "(212) 555-0187"),
        ("It's {}.", "415-555-0199"),
        ("Try {} 24 hours a day", "+1 415 555 0199"),
        ("Call me on {} 9am to 5pm", "07700900123"),
        ("My number is {}", "4155550199"),
        ("Mi teléfono es {}", "612 345 678"),
        ("Order 88213, {0} or {0}", "415.555.0199"),
        ("{0} {0}", "020 7946 0958"),
    ],
)
def test_a_phone_number_goes(sentence, phone):
    assert mask(sentence.format(phone)) == sentence.format("[phone number]")


def test_an_address_goes_without_the_unspaced_words_beside_it():
    assert mask("我的邮箱是ann@example.com谢谢") == "我的邮箱是[e-mail address]谢谢"


@pytest.mark.parametrize(
    "text",
    [
        "My password is not working",
        "What is my password?",
        "My PIN was blocked yesterday",
        "My password is wrong.",
        "My password is unacceptable, apparently",
        "My password is 12 characters long",
        "The password is case-sensitive",
        'It says my password is "incorrect"',
        "Forgot password: link not working",
        "I changed my password on 2024-03-01",
        "Mein Passwort ist abgelaufen.",
        "Mijn wachtwoord is verlopen",
        "The token is invalid",
        "Order 0123456789",
        "My order, 07911123456, is late",
        "Solder pin 101 first",
        "Order 4111111111111111 is late",
        "Reference 020 7946 0958",
        "IMEI 490154203237518",
        "490154203237518",
        "9400 4111 1111 1111 1111 22",
        "94111111111111111",
        "0.4111111111111111",
        "12345678-4242-4242-4242-424242424242",
        "Created 2024-05-20 14:30:25, at 1716203400",
        "Flight HAT136 on 05.06.2024 06:00",
        "Call me on 12.05.2024",
        "logo@2x.png",
        '{"order_id": 4111111111111111, "ids": ["4155550199"], "max_tokens": 4096}',
        '{"password": null, "next_page_token": "CAESBggDEgIIAQ1"}',
        '{"password": ["This field is required."]}',
    ],
)
def test_ordinary_text_stays(text):
    assert mask(text) == text


def test_masked_json_is_still_json():
    arguments = {"card": 4111111111111111, "pin": 1234, "to": "a\njürgen@example.de"}
    assert json.loads(mask(json.dumps(arguments))) == {
        "card": "[card number]",
        "pin": "[secret]",
        "to": "a\n[e-mail address]",
    }


def test_a_fields_name_tells_what_its_value_is():
    metadata = {"password": "x", "order_id": 4111111111111111, "phone": "4155550199"}
    assert masking.rewrite_json(metadata, mask) == {
        "password": "[secret]",
        "order_id": 4111111111111111,
        "phone": "[phone number]",
    }


def test_keys_that_are_masked_alike_keep_their_values():
    metadata = {"a@example.com": 1, "b@example.com": 2}
    assert list(masking.rewrite_json(metadata, mask).values()) == [1, 2]


@pytest.mark.parametrize("rewrite", [mask, masking.by_phrases(["AAAA"])])
def test_a_pictures_data_url_stays(rewrite):
    url = (
        "data:image/png;base64,AAAA/4111111111111111/+14155550199/AKIAIOSFODNN7EXAMPLE"
    )
    body = {"content": [{"type": "image_url", "image_url": {"url": url}}]}
    assert masking.rewrite_json(body, rewrite, is_message=True) == body
    assert rewrite(f"![]({url})") == f"![]({url})"


def test_an_excerpt_shows_no_piece_of_a_card_that_it_cuts():
    text = f"Use {VISA} today"
    assert masking.excerpt_without_secrets(text, 0, 13) == "Use [card number]"
    assert masking.excerpt_without_secrets(text, 14, 99) == "[card number] today"


PIECES = [
    *(VISA, "4111", "12/27", "+44 7700 900123", "020 7946 0958", "415-555-0199"),
    *("password", " is ", "pw", "PIN", "hunter2", "sunshine", "card", "order", "call"),
    *("a@example.com", " ", "\n", ": ", "=", ".", ",", "-", '"', "[", "]", "{", "}"),
    *masking.LABELS,
]


@given(
    st.lists(st.sampled_from(PIECES), max_size=14).map("".join),
    st.sets(st.sampled_from(list(masking.RULES)), min_size=1),
)
def test_masking_again_changes_nothing(text, rules):
    rewrite = masking.by_rules(rules)
    masked = rewrite(text)
    assert rewrite(masked) == masked


@pytest.mark.parametrize(
    "text", ["My card is [card number]", "Mein Passwort ist Sonne", f"It is {VISA} 123"]
)
def test_memories_are_refused_more_readily_than_text_is_masked(text):
    assert holds_secret(text)


def test_talk_about_a_password_is_no_secret():
    assert not holds_secret("My password is not working")
