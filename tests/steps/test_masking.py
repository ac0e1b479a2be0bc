import ipaddress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_ops.steps.masking import KINDS, mask
from support.plain_text import texts_of

EMAIL, IPV4, IPV6 = "email@example.com", "192.0.2.1", "2001:db8::1"
PHONE, CARD, SECRET, PRIVATE_KEY = "[phone number]", "[card number]", "[secret key]", "[private key]"
# Keys are put together here, so that no scanner takes this file for a leak.
RANDOM = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6uX9bD2fG5hJ8kM1nP4qS7tV0wY3z"
BEGIN, END = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))

FOUND = {
    EMAIL: [
        *("jane@example.com", "a@b.cc", "first.last+tag@mail.uni-kiel.de", "o'brien@163.com", "JANE_1@SHOP.CO.UK"),
        *("josé@müller.de", "иван@почта.рф", "info@xn--bcher-kva.xn--p1ai", "email@example.com.au"),
    ],
    IPV4: ["8.8.8.8", "93.184.216.34", "172.32.0.1", "223.255.255.254"],
    IPV6: [
        *("2606:4700:4700::1111", "2a00:1450:4001:81b::", "2A03:2880:F12F:83:FACE:B00C:0:25DE", "2001:4860::8.8.8.8"),
    ],
    PHONE: [
        *("+1 212 555 0123", "+44 (0)20 7946 0958", "+4930123456789", "+33.1.23.45.67.89", "+1 (212) 555-0123"),
        *("(212) 555-0123", "212-555-0123", "212.555.0123", "1-800-555-0199", "020 7946 0958", "03-1234-5678"),
    ],
    CARD: [
        *("4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444", "3782 822463 10005", "30569309025904"),
        *("6011111111111117", "2223003122003222", "6205 5000 0000 0000 004"),
    ],
    SECRET: [
        *("ghp_" + RANDOM[:36], "AKIA" + RANDOM[:16].upper(), "sk-proj-" + RANDOM, "AIza" + RANDOM[:35]),
        *("xoxb-123456789012-" + RANDOM[:24], "hf_" + RANDOM[:34], f"eyJ{RANDOM[:33]}.eyJ{RANDOM}.{RANDOM[:43]}"),
    ],
    PRIVATE_KEY: [
        f"{BEGIN}\n{RANDOM}\n{RANDOM}\nAbc=\n{END}",
        f"{BEGIN}\\n{RANDOM}\\nAbc=\\n{END}",
        f"{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n\n{RANDOM}\n{END}",
        f"{BEGIN}\n{RANDOM[:20]}\n{END}",
        f"{BEGIN}\n{RANDOM}\n{RANDOM}",
    ],
}
STAYING = [
    *("icon@2x.png", "logo@3x.min.JPG", "pkg@1.2.3", "pkg@1.2.3-beta.rc", "@types/node@latest", "getty@tty1.service"),
    *("root@localhost", "+@pytest.mark.slow", "git@github.com:org/repo.git", "a @ b.com", "a@b.T", "@jane.doe"),
    *("1.2.3.4.5", "v1.2.3.4", "version 2.6.32.1", "Version: 120.99.1.7", 'AssemblyVersion("1.0.0.0")', "1.2.3.4rc1"),
    *("pkg-1.2.3.4.tar.gz", "pkg_1.2.3.4", "libz.so.1.2.11.1", "python3-1.2.3.4", "Linux 2.6.32.1", "pkg==1.2.3.4"),
    *("2.6.32.1-generic", "Chrome/120.0.0.0 Safari", "see Section 4.3.2.1.", "§ 4.3.2.1", "9.7.3.1. Details"),
    *("text\n## 3.1.2.4 Results", "256.1.1.1", "1.000.000.000", "10.0.0.1", "127.0.0.1", "255.255.255.0"),
    *("a::b", "std::vector", "dead::beef", "::1", "fe80::1", "2001:db8::8a2e:370:7334", "x[2000::2]", "2024:10:15"),
    *("12:30:45", "20:1a:2b:3c:4d:5e", ":".join(["2abc"] * 16), "2001:abcz", "2001:1::2::3"),
    *("2024-01-15 10:30", "1700000000", "+3.14159265358", "100 200 3000", "978-3-16-148410-0", "+1234", "1+2125550123"),
    *("4111111111111112", "1234567812345670", "0.4111111111111111", "x4111111111111111", "4111 1111-1111 1111"),
    *("sk-learn-is-a-library-for-machine-learning-2024", "hf_hub_download_with_a_very_long_name_indeed", RANDOM),
    *(f'if line == "{BEGIN}":\n    read_until("{END}")', f"-----BEGIN PUBLIC KEY-----\n{RANDOM}\n-----END"),
    *("Abschnitt 12.2.2.2", "Раздел\xa014.3.4.2", "v120.99.1.7"),
    *FOUND,
]
MATCHES = [match for matches in FOUND.values() for match in matches]


def masked(strings, kinds=KINDS):
    texts, counts = mask(texts_of(["jane@outside.org", *strings]).slice(1, len(strings) + 1), kinds)
    return [texts[index].decode() for index in range(len(texts))], counts.tolist()


@pytest.mark.parametrize("around", ["{}", "Use {}.", "({}), or", "'{}'", "连接{}即可", 'to="{}"\n', "at:\t{}; then"])
@pytest.mark.parametrize("stand_in", FOUND)
def test_each_shape_gets_its_stand_in(stand_in, around):
    strings = [around.format(match) for match in FOUND[stand_in]]
    assert masked(strings) == ([around.format(stand_in)] * len(strings), [1] * len(strings))


def test_what_only_looks_alike_stays():
    assert masked(STAYING) == (STAYING, [0] * len(STAYING))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("http://8.8.8.8:80/a and root@8.8.4.4", f"http://{IPV4}:80/a and root@{IPV4}"),
        ("8.8.8.8 GET /\n93.184.216.34 Example", f"{IPV4} GET /\n{IPV4} Example"),
        ("1.1.1.1-1.1.1.9, host-93.184.216.34, ::ffff:9.9.9.9", f"{IPV4}-{IPV4}, host-{IPV4}, ::ffff:{IPV4}"),
        ("example.org/whois/9.9.9.9 ip=9.9.9.9\\n9.9.9.9", f"example.org/whois/{IPV4} ip={IPV4}\\n{IPV4}"),
        ("Conversion: 93.184.216.34, old version. 93.184.216.34", f"Conversion: {IPV4}, old version. {IPV4}"),
        ("_93.184.216.34_ host_93.184.216.34", f"_{IPV4}_ host_{IPV4}"),
        ("[2606:4700::1]:443 IPv6:2606:4700::1: up", f"[{IPV6}]:443 IPv6:{IPV6}: up"),
        ("at 2001:4860::8.8.8.8.2a00:1450:4001:81b::1 on", f"at {IPV6} on"),
        ("+4930123456789" * 20, PHONE * 20),
        ("2606:4700:0:0:0:0:0:1:443", f"{IPV6}:443"),
        ("mailto:a@b.org?cc=c@d.org,e@f.org", f"mailto:{EMAIL}?cc={EMAIL},{EMAIL}"),
        ("see...jane@b.org-based", f"see...{EMAIL}-based"),
        ("4111 1111 1111 1111 123 12/29", f"{CARD} 123 12/29"),
        ("+1 212 555 0123 2024", f"{PHONE} 2024"),
        (f"AWS_SECRET_ACCESS_KEY = {RANDOM[:20]}/{RANDOM[:19]}", f"AWS_SECRET_ACCESS_KEY = {SECRET}"),
    ],
)
def test_only_the_match_is_replaced(text, expected):
    assert masked([text])[0] == [expected]


def test_only_the_kinds_asked_for_are_masked():
    samples = {"email": "a@b.cc", "ip": "8.8.8.8", "phone": "212-555-0123", "card": "4111111111111111"}
    samples["secret"] = FOUND[SECRET][0]
    for kind in KINDS:
        assert masked(list(samples.values()), (kind,))[1] == [kind == other for other in samples]
    assert mask(texts_of(samples.values()))[1].tolist() == [1, 1, 0, 0, 0]
    with pytest.raises(ValueError, match="cannot mask 'name'"):
        mask(texts_of([]), ("name",))


@pytest.mark.parametrize("strings", [[], [""], ["nothing", EMAIL]])
def test_unchanged_texts_are_not_copied(strings):
    texts = texts_of(strings)
    assert mask(texts, KINDS)[0] is texts


@settings(max_examples=300)
@given(st.ip_addresses(v=4) | st.ip_addresses(network="2a00:1400::/22"), st.booleans())
def test_public_addresses_are_those_that_python_calls_so(address, in_full):
    public = address.is_global and not address.is_multicast and address not in ipaddress.ip_network("192.0.0.0/24")
    assert masked([f"from {address.exploded if in_full else address} on"])[1] == [public]


GLUE = st.sampled_from([*" \n.-:@+(/=_1a\0é語", "::", "version ", BEGIN, END])
GLUED = st.lists(st.sampled_from(MATCHES) | st.sampled_from(STAYING) | GLUE, max_size=8).map("".join)


@settings(max_examples=500)
@given(st.lists(GLUED, max_size=4), st.just(KINDS) | st.lists(st.sampled_from(KINDS)).map(tuple))
def test_masking_twice_changes_nothing_more_and_neighbours_do_not_matter(strings, kinds):
    once, counts = masked(strings, kinds)
    assert masked(once, kinds) == (once, [0] * len(strings))
    assert [masked([text], kinds) for text in strings] == [([t], [n]) for t, n in zip(once, counts, strict=True)]


@pytest.mark.parametrize("piece", ["a-", "1.", "1", "a@", "@a.", "2abc:", "+1 ", "4111 ", "-", BEGIN, "eyJ.", "sk-"])
def test_long_runs_of_one_thing_stay(piece):
    """A finder that took quadratic time would not end."""
    text = piece * (2_000_000 // len(piece))
    assert masked([text, f"{text} a@b.cc"])[1] == [0, 1]


def test_a_text_of_nothing_but_matches():
    assert masked(["a@b.cc," * 10_000]) == ([f"{EMAIL}," * 10_000], [10_000])
