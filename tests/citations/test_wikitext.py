import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keel.citations.claims import Article
from keel.citations.pages import locate
from keel.citations.splice import splice_for
from keel.citations.wikitext.scan import TagNames
from keel.runtime.errors import Obsolete

NAMES = TagNames(frozenset({"Citation needed", "Cn", "Fact", "Needs citation"}), frozenset({"Citation needed span"}))
REF = "<ref>new</ref>"
OPENED = "It opened in 1931."
TABLE = '{| class="wikitable"\n! Bridge !! Opened !! Source\n|-\n| rowspan="2" | [[Harwick]] || %s\n|-\n| %s\n|}'


def anchors(text):
    return [claim.anchor for claim in Article(text, NAMES).claims]


def claims(text):
    return [claim.text for claim in Article(text, NAMES).claims]


def cite(text, anchor):
    article = Article(text, NAMES)
    return splice_for(article, locate(article, anchor)).apply(text, REF)


def cite_all(text):
    for anchor in anchors(text):
        text = cite(text, anchor)
    return text.replace(REF, "REF")


@pytest.mark.parametrize(
    "tag",
    [
        *("{{cn}}", "{{Cn}}", "{{fact}}", "{{Needs citation}}", "{{citation_needed}}", "{{Template:Cn}}"),
        "{{cn|reason=See {{tl|x}}|date=May 2020}}",
        "{{Citation needed\n | date = May 2020\n | reason = Was {{cn}} before\n}}",
        "{{ cn <!-- }} --> }}",
        "{{cn|reason={{{1|why}}}}}",
        "{{cn\u200e|date=May 2020}}",
        "{{:Template:Cn}}",
    ],
)
def test_the_whole_tag_is_replaced_under_any_name(tag):
    assert claims(OPENED + tag) == [OPENED]
    assert cite_all(OPENED + tag) == OPENED + "REF"


@pytest.mark.parametrize(
    ("text", "claim", "edited"),
    [
        (
            "{{Citation needed span|text=It opened in [[1931]].}} It is red.",
            OPENED,
            "It opened in [[1931]].REF It is red.",
        ),
        ("Yes, {{Citation needed span|it is very old|date=May}}.", "it is very old", "Yes, it is very old.REF"),
        ("It opened in {{Citation needed span|1931}}.", OPENED, OPENED + "REF"),
        ("Yes,{{Citation needed span| it is very old}}.", "it is very old", "Yes, it is very old.REF"),
        ("It opened in 1931 {{cn}}.", OPENED, OPENED + "REF"),
        ("It opened in 1931. {{cn}} It is red.", OPENED, OPENED + "REF It is red."),
        ("It opened in 1931. {{cn}}It is red.", OPENED, OPENED + " REFIt is red."),
        ("It opened in 1931.\n{{cn}}\nIt is red.", OPENED, OPENED + "\nREF\nIt is red."),
        ("It ''opened in 1931.{{cn}}", OPENED, "It ''opened in 1931.REF"),
        ("Old.</ref> It opened in 1931.{{cn}}", OPENED, "Old.</ref> It opened in 1931.REF"),
        ("<!-- a <ref> -->It opened in 1931.{{cn}} A<ref>x</ref>", OPENED, None),
        ("It is {{convert|20|m|ft}} long.{{cn}}", "It is 20 m long.", None),
        ("It is {{convert|20|to|30|km2|sqmi}}.{{cn}}", "It is 20 to 30 km².", None),
        ("{{As of|2015|5}}, it cost {{US$|3}}&nbsp;a day.{{cn}}", "As of May 2015, it cost US$3 a day.", None),
        (
            "Its name is {{lang|fr|Pont}} or {{unknown|Brücke}}{{when|date=May}}.{{cn}}",
            "Its name is Pont or Brücke.",
            None,
        ),
        ("Old. Dr. J. Smith of the U.S. Navy saw it.{{cn}}", "Dr. J. Smith of the U.S. Navy saw it.", None),
        ("It is in Washington, D.C. It opened in 1931.{{cn}}", OPENED, None),
        ("It has vitamin A.<ref>x</ref> It opened in 1931.{{cn}}", OPENED, None),
        ("{{Main|Bridges}}\n[[File:A.jpg|thumb|A view]]\nIt opened in 1931.{{cn}}", OPENED, None),
        ("Zosimos wrote the oldest books,{{cn}} while Mary did not.", "Zosimos wrote the oldest books", None),
        ("From 1764 onwards,{{cn}} trade grew.", "From 1764 onwards, trade grew.", None),
        ("Cattle, which eat grass,{{cn}} are big.", "Cattle, which eat grass, are big.", None),
        ("Bridges:\n* Harwick, a steel arch{{cn}}\n* Senn", "Harwick, a steel arch", None),
        ("<blockquote>It opened in 1931.</blockquote>{{cn}}", OPENED, None),
        ("{{Infobox bridge\n| name = A\n| opened_on = 1931{{cn}}\n| mass = 2 t\n}}", "Opened on: 1931", None),
        ("{{Infobox|area_km2=12|area_rank=3rd|area_footnotes={{cn}}|x=1}}", "Area km2: 12; Area rank: 3rd", None),
        (":{|\n! Pier !! Depth\n|-\n|align=left| North || 20 m{{cn}}\n|}", "North, Depth: 20 m", None),
        ("It has {{formatnum:{{nowrap|1200}}}} rivets.{{cn}}", "It has 1200 rivets.", None),
        ("== Architects ==\n* Maren Holt{{cn}}", "Architects: Maren Holt", None),
        ("{|\n! Year !! Toll\n|-\n| 1931{{cn}} || 2 pence\n|}", "Year: 1931; Toll: 2 pence", None),
        ("{{Infobox|label1=Span|data1={{plainlist|\n* 10 m\n* 20 m{{cn}}\n}}\n}}", "Span: 20 m", None),
        (TABLE % ("1931{{cn}} ||", "1950 ||"), "Harwick, Opened: 1931", None),
        (TABLE % ("1931 ||", "1950 || {{cn}}"), "Harwick, Opened: 1950", None),
        ("{|\n|+ Bridges built by hand{{cn}}\n! A{{#if:|}} !! B\n|}", "Bridges built by hand", None),
        ("{|\n! Opened by the king{{cn}}!! B\n|}", "Opened by the king", None),
        ("[[File:A.jpg|thumb|200px|alt=A view|The [[bridge]] in 1931{{cn}}]]", "The bridge in 1931", None),
        ("<gallery>\nA.jpg|The [[arch|bridge]] in 1931{{cn}}\n</gallery>", "The bridge in 1931", None),
        ("It opened in 1931{{cn}}...or so.", "It opened in 1931...or so.", None),
        ("Its song reached no. 5 in Wales.{{cn}}", "Its song reached no. 5 in Wales.", None),
        ("It holds 10<sup>3</sup> or 2{{e|3}} cars.{{cn}}", "It holds 10^3 or 2×10^3 cars.", None),
        ("{{ship|HMS|Arle|1765|6}} paid {{£|30}}.{{cn}}", "HMS Arle paid £30.", None),
        ("{{Infobox person|height={{height|m=1.80}}{{cn}}}}", "Height: 1.80 m", None),
        ("{|\n! Prize !! Result\n|-\n| Arch Medal || {{won}}{{cn}}\n|}", "Arch Medal, Result: Won", None),
        ("It is red.{{efn|It opened in 1931.{{cn}}}} It is tall.", OPENED, None),
    ],
)
def test_the_claim_reads_well_and_only_the_tag_changes(text, claim, edited):
    assert claims(text) == [claim]
    assert cite_all(text) == (edited or text.replace("{{cn}}", "REF"))


@pytest.mark.parametrize(
    "text",
    [
        "A.<!-- {{cn}} -->",
        "A.<!-- never closed {{cn}}",
        "A.<nowiki>{{cn}}</nowiki>",
        "<pre>A.{{cn}}</pre>",
        '<syntaxhighlight lang="text">A.{{cn}}</syntaxhighlight>',
        "A.{{CNN|x}}{{CN Tower}}{{FACT}}",
        "A.{{cn",
        "A.{{{cn}}}",
    ],
)
def test_what_is_not_a_tag_is_ignored(text):
    article = Article(text, NAMES)
    assert (article.claims, article.passed_over) == ([], [])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("A.<ref>B.{{cn}}</ref>", "do not nest"),
        ('A.<Ref name="a/b">B.{{cn}}</REF >', "do not nest"),
        ("== History{{cn}} ==\nA.", "heading"),
        ("See [[Bridge|the bridge{{cn}}]].", "link"),
        ("{{cn}}", "no statement"),
    ],
)
def test_a_tag_that_cannot_be_replaced_has_a_reason(text, reason):
    article = Article(text, NAMES)
    assert article.claims == []
    [given_reason] = article.passed_over
    assert reason in given_reason


def test_a_doubled_tag_is_one_claim():
    article = Article(OPENED + "{{cn}}{{fact}}", NAMES)
    assert (len(article.claims), article.passed_over) == (1, ["it repeats the tag beside it"])


def test_identical_tags_are_each_about_their_own_sentence():
    assert claims("It is old.{{cn}} It is red.{{cn}}\n\nIt is tall.{{cn}}") == [
        "It is old.",
        "It is red.",
        "It is tall.",
    ]


def test_an_identical_sentence_added_above_does_not_take_the_citation():
    text = "== A ==\nOne. It is red.{{cn}} Two.\n== B ==\nThree. It is red.{{cn}} Four."
    added = "It is red.{{cn}}\n"
    assert cite(added + text, anchors(text)[0]) == added + text.replace("{{cn}}", REF, 1)


def test_a_changed_claim_is_not_mistaken_for_its_twin():
    text = "== A ==\nOne. It is red.{{cn}} Two.\n== B ==\nThree. It is red.{{cn}} Four."
    changed = text.replace("red", "blue", 1)
    first, second = anchors(text)
    with pytest.raises(Obsolete, match="changed"):
        cite(changed, first)
    assert cite(changed, second).endswith(f"It is red.{REF} Four.")


def test_a_claim_is_found_after_it_is_linked_and_moved_to_another_section():
    [anchor] = anchors("== A ==\nIt opened in 1931.{{cn}}")
    assert cite("== B ==\nNew.  It opened in [[1931]].{{cn|date=May}}", anchor).endswith(f"[[1931]].{REF}")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("It is {{convert|20|m}} long.{{cn}}", "It is {{convert|25|m}} long.{{cn}}"),
        ("It is 1.5 m long.{{cn}}", "It is 15 m long.{{cn}}"),
        ("{{Infobox|opened=1931{{cn}}}}", "{{Infobox|closed=1931{{cn}}}}"),
        ("{{Citation needed span|It is old. It is red.}}", "{{Citation needed span|It is new. It is red.}}"),
    ],
)
def test_any_change_to_what_is_claimed_is_noticed(before, after):
    with pytest.raises(Obsolete, match="changed"):
        cite(after, anchors(before)[0])


PIECES = [
    *("It is red", "vitamin A", " and [[blue|green]]", " in 1931", "Dr", "''", "<ref>x</ref>", "{{convert|2|m}}"),
    *(".", ". ", ", ", " ", "\n", "\n\n", "\n* ", '"', " (", ")", "\n== H ==\n", "{{efn|So it is.{{cn}}}}"),
    *("{{cn}}", "{{cn}}", " {{cn}}", "{{Citation needed span|text=It is so}}"),
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.randoms())
def test_anchors_survive_keels_own_edits_in_any_order(text, random):
    waiting, words = anchors(text), [sentence.digest for sentence in Article(text, NAMES).sentences]
    random.shuffle(waiting)
    for anchor in waiting:
        text = cite(text, anchor)
    assert text.count(REF) == len(waiting)
    assert [sentence.digest for sentence in Article(text, NAMES).sentences] == words


def test_every_tag_in_real_articles_is_cited_or_explained(shared):
    cited = 0
    for path in (shared / "wiki" / "articles").glob("[B-Ee]*.wikitext"):
        text = path.read_text()
        for claim in claims(text):
            assert not any(markup in claim for markup in ("{{", "[[", "''", "<ref", "&nbsp;")), claim
        after = Article(cite_all(text).replace("REF", REF), NAMES)
        assert after.claims == []
        cited += after.scan.text.count(REF)
    assert cited > 30
