import gzip
import io
import json
import time

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from keel.apps.web import network
from keel.apps.web.reader import open_page
from keel.runtime.errors import Refused, Transient

TEXT = "The bridge opened to traffic in 1931."


def html(head="<title>A history</title>", body=f"<p>{TEXT}</p>"):
    return f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"


def pdf(*lines, **metadata):
    writer = PdfWriter()
    page = writer.add_blank_page(600, 800)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    face = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject({NameObject("/F"): face})})
    content = DecodedStreamObject()
    content.set_data(f"BT /F 12 Tf 50 700 Td {' 0 -14 Td '.join(f'({line}) Tj' for line in lines)} ET".encode())
    page.replace_contents(content)
    writer.add_metadata({f"/{name}": value for name, value in metadata.items()})
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


@pytest.fixture
def read(configured, site):
    return lambda url, **settings: open_page(configured(**{"KEEL_FETCH_ALLOW_HOSTS": site.host} | settings), url)


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.1.2.3", "192.168.0.9", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "::1", "::",
     "fe80::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"],
)  # fmt: skip
def test_private_addresses_are_not_public(address):
    assert not network.is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_public_addresses_are(address):
    assert network.is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_private_host_is_never_contacted(read, site, host):
    url = site.add("/page", html()).replace("127.0.0.1", host)
    with pytest.raises(Refused, match=r"private address.*KEEL_FETCH_ALLOW_HOSTS"):
        read(url, KEEL_FETCH_ALLOW_HOSTS="")
    assert site.seen == []


def test_a_redirect_cannot_lead_to_a_private_host(read, site, new_site):
    other = new_site()
    with pytest.raises(Refused, match="private address"):
        read(site.add("/go", status=302, location=other.add("/page", html())))
    assert other.seen == []


def test_the_address_that_was_checked_is_the_one_connected_to(read, site, monkeypatch):
    # Only this lookup knows the name, so a second one, made while connecting, would fail.
    monkeypatch.setattr(network, "resolve", lambda host, port: ["127.0.0.1"])
    site.routes["/page"] = lambda request: (200, {}, html(f"<title>{request.headers['Host']}</title>").encode())
    host = site.host.replace("127.0.0.1", "archive.localhost")
    assert read(f"http://{host}/page", KEEL_FETCH_ALLOW_HOSTS="other, Archive.localhost").title == host


@pytest.mark.parametrize("url", ["ftp://{}/page", "http://user:word@{}/page", "page", "http://", "http://{}/a\nb"])
def test_only_plain_web_addresses_are_opened(read, site, url):
    with pytest.raises(Refused, match="address"):
        read(url.format(site.host))
    assert site.seen == []


def test_redirects_are_followed_up_to_the_limit(read, site):
    final = site.add("/page", html())
    site.add("/b", status=301, location="page")
    assert read(site.add("/a", status=302, location="/b"), KEEL_FETCH_MAX_REDIRECTS="2").url == final
    with pytest.raises(Refused, match="redirects more than 1"):
        read(f"{site.url}/a", KEEL_FETCH_MAX_REDIRECTS="1")


def test_robots_txt_is_read_once_and_obeyed_after_redirects_too(configured, site):
    context = configured(KEEL_FETCH_ALLOW_HOSTS=site.host)
    site.add("/robots.txt", "User-agent: keel-runtime\nDisallow: /closed\n")
    assert open_page(context, site.add("/open", html())).text == TEXT
    for url in (site.add("/closed/page", html()), site.add("/go", status=302, location="/closed/page")):
        with pytest.raises(Refused, match=r"robots\.txt"):
            open_page(context, url)
    assert site.seen == ["/robots.txt", "/open", "/go"]


def test_a_broken_robots_txt_means_wait(read, site):
    site.add("/robots.txt", status=503)
    with pytest.raises(Transient):
        read(site.add("/page", html()))
    assert "/page" not in site.seen


@pytest.mark.parametrize(("status", "error"), [(404, Refused), (403, Refused), (429, Transient), (500, Transient)])
def test_failures_are_final_or_transient(read, site, status, error):
    with pytest.raises(error, match=str(status)):
        read(site.add("/page", html(), status))


def test_a_reply_cut_short_is_transient(read, site):
    with pytest.raises(Transient):
        read(site.add("/page", html(), content_length="99999"))


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b"x" * 200_000, {}),
        (b"", {"content_length": "200000"}),
        (gzip.compress(b"x" * 200_000), {"content_encoding": "gzip"}),
    ],
    ids=["streamed", "announced", "compressed"],
)
def test_size_is_limited(read, site, body, headers):
    with pytest.raises(Refused, match=r"larger than 0\.1 MB"):
        read(site.add("/page", body, **headers), KEEL_FETCH_MAX_MEGABYTES="0.1")


def test_a_server_that_trickles_runs_out_of_time(read, site):
    def trickle(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\nX-Slow: ")
        for _ in range(400):
            request.wfile.write(b"x")
            time.sleep(0.05)

    site.routes["/slow"] = trickle
    with pytest.raises(Transient, match=r"within 0\.4 seconds"):
        read(f"{site.url}/slow", KEEL_FETCH_TIMEOUT_SECONDS="0.4")


@pytest.mark.parametrize("declared", ["; charset=windows-1252", "; charset=iso-8859-1", "; charset=nonsense", ""])
def test_compressed_and_legacy_encoded_pages_are_read(read, site, declared):
    body = gzip.compress(html("<title>Pont d’Émile</title>").encode("cp1252"))
    url = site.add("/page", body, content_encoding="gzip", content_type=f"text/html{declared}")
    assert read(url).title == "Pont d’Émile"


def test_hidden_text_and_comments_are_not_the_page(read, site):
    body = f"""<article><p>{TEXT}</p><p style="DISPLAY: none">Hidden words.</p><p hidden>Hidden too.</p></article>
        <div id="comments"><p>A reader says that it collapsed the very next year.</p></div>"""
    assert read(site.add("/page", html(body=body))).text == TEXT


@pytest.mark.parametrize("markup", ["<figure><figcaption>%s</figcaption></figure>", "<details>%s</details>"])
def test_captions_and_folded_sections_are_the_page(read, site, markup):
    body = f"<article><p>{TEXT * 8}</p>{markup % 'The toll ended in 1960.'}</article>"
    assert "The toll ended in 1960." in read(site.add("/page", html(body=body))).text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ('<p>It opened on <time datetime="1931-05-04">4 May 1931</time>.</p>', "It opened on 4 May 1931."),
        ('<p>It opened in 1931<sup><a href="#n">4</a></sup> at last.</p>', "It opened in 1931 at last."),
        ("<p>It opened in<del> 1932</del> 1931.</p>", "It opened in 1931."),
        ("<p>It holds 10<sup>3</sup> people.</p>", "It holds 10^3 people."),
        ("<div>It opened\nin\r\n<b>1931</b>.</div>", "It opened in 1931."),
        ('<p>It opened in <a href="/1931">1931</a>.</p>', "It opened in 1931."),
        ("<pre>It opened\nin 1931.\x0c</pre>", "It opened in 1931."),
    ],
)
def test_a_sentence_is_read_as_a_reader_sees_it(read, site, markup, text):
    assert read(site.add("/page", html(body=markup))).text == text


@pytest.mark.parametrize(
    ("head", "title", "name"),
    [
        ("<title>Arches | Arle Gazette</title>", "Arches", "Arle Gazette"),
        ("<title>Arches - a history</title>", "Arches - a history", None),
        ('<title>Gazette | Arches</title><meta property="og:site_name" content="Gazette">', "Arches", "Gazette"),
        (
            '<title>Arches</title><meta property="og:title" content="Gazette">'
            '<meta property="og:site_name" content="Gazette">',
            "Arches",
            "Gazette",
        ),
        (
            '<title>Arches - Gazette</title><script type="application/ld+json">'
            '{"@type": "WebSite", "name": "Gazette", "publisher": {"name": "Press Ltd"}}</script>',
            "Arches",
            "Gazette",
        ),
    ],
)
def test_the_sites_name_is_given_apart_from_the_title(read, site, head, title, name):
    page = read(site.add("/page", html(head, f"<h1>Arches</h1><p>{TEXT}</p>")))
    assert (page.title, page.site) == (title, name)


def test_metadata_comes_from_linked_data(read, site):
    article = {
        "@type": "NewsArticle",
        "datePublished": "2019-05-04T23:30:00-05:00",
        "author": [{"@type": "Person", "name": "Edith Marsh"}, {"@type": "Organization", "name": "Wire Ltd"}],
    }
    head = f"""<title>Bridge | at 90 - Arle Gazette</title><meta property="og:site_name" content="Arle Gazette">
        <script type="application/ld+json">{{broken</script>
        <script type="application/ld+json">{json.dumps({"@graph": [article]})}</script>"""
    page = read(site.add("/page", html(head)))
    assert (page.title, page.site, page.date) == ("Bridge | at 90", "Arle Gazette", "2019-05-04")
    assert (page.authors, page.types) == (["Edith Marsh"], {"NewsArticle"})


def test_metadata_comes_from_a_journals_tags(read, site):
    tags = [
        ("title", "Arches"),
        ("author", "Marsh, E."),
        ("author", "Li, W."),
        ("journal_title", "Spans"),
        ("doi", "10.1234/x"),
    ]
    page = read(site.add("/page", html("".join(f'<meta name="citation_{n}" content="{v}">' for n, v in tags))))
    assert (page.title, page.authors, page.site, page.doi) == ("Arches", ["Marsh, E.", "Li, W."], "Spans", "10.1234/x")
    assert page.types == {"ScholarlyArticle"}


@pytest.mark.parametrize(
    ("given", "date"),
    [("2019", "2019"), ("2019/5", "2019-05"), ("May 2019", "2019-05"), ("4 May 2019", "2019-05-04"),
     ("01/02/2019", None), ("2019-13-45", None), ("0001-01-01T00:00:00", None), ("", None),
     ("1970-01-01T00:00:00Z", None)],
)  # fmt: skip
def test_a_date_is_as_exact_as_the_page_gives_it(read, site, given, date):
    assert read(site.add("/page", html(f'<title>A</title><meta name="date" content="{given}">'))).date == date


def test_a_pdf_is_read(read, site):
    lines = ["Report of 1998", "The bridge opened to traf-", "fic in 1931."]
    body = pdf(*lines, Title="County bridges", Author="Edith Marsh", CreationDate="D:19980101000000")
    page = read(site.add("/report", body, content_type="application/octet-stream"))
    assert (page.title, page.authors, page.date, page.pdf) == ("County bridges", ["Edith Marsh"], "1998", True)
    assert TEXT in page.text


def test_a_pdfs_file_name_and_scanning_date_are_not_cited(read, site):
    body = pdf("County bridges", TEXT, Title="Microsoft Word - draft3.doc", CreationDate="D:20200101000000")
    page = read(site.add("/report", body))
    assert (page.title, page.date) == ("County bridges", None)


@pytest.mark.parametrize(
    ("body", "kind", "why"),
    [(b"%PDF-1.4 junk", "application/pdf", "damaged"), (pdf(), "application/pdf", "no text"),
     (b"GIF89a", "image/gif", "neither"), (b"", "text/html", "no readable text")],
    ids=["damaged", "scan", "image", "empty"],
)  # fmt: skip
def test_what_cannot_be_read_is_refused(read, site, body, kind, why):
    with pytest.raises(Refused, match=why):
        read(site.add("/file", body, content_type=kind))
