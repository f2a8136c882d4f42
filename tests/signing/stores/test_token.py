import sys

import pytest
from pkcs11 import Attribute, ObjectClass, TokenFlag
from pkcs11.exceptions import AttributeSensitive, PinIncorrect, PinLocked

from shiproom.errors import ShiproomError, Unavailable
from shiproom.signing.stores import pin
from shiproom.signing.stores.uri import parse_store
from shiproom.verify.public_keys import fingerprint
from tests.support.tokens import PIN
from tests.support.trust import command

PRIVATE = {Attribute.CLASS: ObjectClass.PRIVATE_KEY}


@pytest.fixture
def key(keys, tokens):
    with keys.making("ML-DSA-65", "ws") as make:
        return keys.find(make("ship", "ship", parse_store(tokens.add("daily"))))


def test_keys_are_made_in_the_token_and_it_will_not_give_them_out(key, tokens):
    with tokens.session("daily") as session:
        halves = list(session.get_objects(PRIVATE))
        assert [half.label for half in halves] == [f"shiproom ws ship {fingerprint(key.identity)}"] * 2
        for half in halves:
            assert all(half[name] for name in (Attribute.LOCAL, Attribute.NEVER_EXTRACTABLE))
            with pytest.raises(AttributeSensitive):
                half[Attribute.VALUE]


def test_a_wrong_pin_is_tried_once_until_its_file_changes(key, keys, tokens):
    tokens.pin_file("daily").write_text("a-wrong-pin")
    # The token locks at ten.
    for _ in range(12):
        with pytest.raises(Unavailable, match="Write the right PIN") as caught:
            keys.find(key.identity).sign(b"x")
    assert "a-wrong-pin" not in str(caught.value)
    assert not tokens.token("daily").flags & (TokenFlag.USER_PIN_COUNT_LOW | TokenFlag.USER_PIN_LOCKED)
    tokens.pin_file("daily").write_text(f"{PIN}\r\n")
    assert key.sign(b"x")


def test_a_pin_file_in_another_form_is_named_and_costs_no_try(key, keys, tokens):
    for text, encoding, said in (
        (f"{PIN}\r\n", "utf-16", "Save it as UTF-8"),
        (PIN, "utf-16-le", "one line of UTF-8"),
        (f"# The PIN\n{PIN}\n", "utf-8", "the PIN alone"),
        ("\n", "utf-8", "the PIN alone"),
    ):
        tokens.pin_file("daily").write_text(text, encoding)
        with pytest.raises(Unavailable, match=said):
            key.sign(b"x")
    assert not keys.path.with_name("refused-pins").exists()
    tokens.pin_file("daily").write_text(f"{PIN}\r\n\r\n", "utf-8-sig")
    assert key.sign(b"x")


def test_the_tokens_last_try_is_left_to_a_person(key, tokens):
    for said, tries in (("One more wrong PIN", 9), ("security officer", 1)):
        for _ in range(tries):
            with pytest.raises((PinIncorrect, PinLocked)):
                tokens.token("daily").open(user_pin="a-wrong-pin")
        with pytest.raises(Unavailable, match=said):
            key.sign(b"x")


def test_a_token_that_comes_back_signs_again(key, tokens):
    with tokens.removed("daily"):
        for said in ("Check that it is connected", "Connect it"):
            with pytest.raises(Unavailable, match=said):
                key.sign(b"x")
    assert key.sign(b"x")


def test_a_disabled_key_is_named(key, keys, tokens):
    with tokens.session("daily") as session:
        for half in list(session.get_objects(PRIVATE)):
            half[Attribute.SIGN] = False
    with pytest.raises(Unavailable, match="ship key is disabled"):
        keys.require_ready(key.identity)


def test_a_pin_without_a_file_is_typed_once(keys, tokens, monkeypatch):
    store = keys.open(parse_store(tokens.add("safe").partition("&")[0]))
    with pytest.raises(ShiproomError, match="no terminal"):
        store.check()
    typed = [PIN, "a-wrong-pin"]
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(pin, "_typed", {})
    monkeypatch.setattr(pin, "getpass", lambda _: typed.pop())
    with pytest.raises(Unavailable, match="not the PIN"):
        store.check()
    store.check()
    store.check()


def test_init_tries_the_store_before_it_writes_anything(tokens, tmp_path):
    uri, _ = tokens.add("daily"), tokens.add("safe")
    (tmp_path / "wrong").write_text("a-wrong-pin")
    module = uri.partition("&")[0]
    for given, said in (
        (module, "needs a PIN file"),
        (f"{module}&pin-source={tmp_path}/pq/secrets/pin", "outside the workspace"),
        (f"{module}&pin-source={tmp_path}/none", "no PIN to read"),
        (f"{module}&pin-source={tmp_path}/wrong", "was refused"),
        (uri.replace("token=daily", "token=dialy"), "present are: daily, safe"),
        (uri.replace("token=daily", ""), "Several tokens"),
        (uri.replace(tokens.module, "/none.so"), "is not at /none.so"),
        (uri.replace(tokens.module, f"{tmp_path}/wrong"), "while loading"),
    ):
        code, words = command("init", tmp_path / "pq", "--lead", "lead", "--key-store", given)
        assert code == 2 and said in words and not (tmp_path / "pq").exists(), words
