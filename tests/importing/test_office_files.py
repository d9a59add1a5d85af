"""What a word processor shows is what is imported."""

import docx
import odfdo
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from storyloom.importing.documents.office_files import office_blocks


def run(text, font=""):
    return f'<w:r><w:rPr>{font}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, format=""):
    return f"<w:p><w:pPr>{format}</w:pPr>{''.join(runs)}</w:p>"


def word_file(xml):
    document = docx.Document()
    secret = document.styles.add_style("Secret", docx.enum.style.WD_STYLE_TYPE.CHARACTER)
    secret.font.hidden = True
    document.element.body[:0] = list(parse_xml(f"<w:body {nsdecls('w')}>{xml}</w:body>"))
    document.save("m.docx")
    return "m.docx"


def open_document_file(xml):
    document = odfdo.Document("text")
    document.body.clear()
    for name, family, properties in (
        ("Hidden", "text", 'text-properties text:display="none"'),
        ("Struck", "text", 'text-properties style:text-line-through-style="solid"'),
        ("Italic", "text", 'text-properties fo:font-style="italic"'),
        ("Last", "paragraph", 'paragraph-properties fo:break-after="page"'),
        ("Speech", "paragraph", 'paragraph-properties fo:margin-left="2.54cm"'),
    ):
        style = f'<style:style style:name="{name}" style:family="{family}"><style:{properties}/>'
        document.insert_style(odfdo.Element.from_tag(f"{style}</style:style>"))
    for element in odfdo.Element.from_tag(f"<office:text>{xml}</office:text>").children:
        document.body.append(element)
    document.save("m.odt")
    return "m.odt"


BREAK = '<w:r><w:br w:type="page"/></w:r>'
BOX = f"<w:r><w:pict><w:txbxContent>{paragraph(run('Bo ran.'))}</w:txbxContent></w:pict></w:r>"
RUBY = f"<w:r><w:ruby><w:rt>{run('boh')}</w:rt><w:rubyBase>{run('Bo')}</w:rubyBase></w:ruby></w:r>"
RUBY_FIELD = (
    r'<w:r><w:fldChar w:fldCharType="begin"/><w:instrText>EQ \o\ad(\s\up 9(boh),Bo)</w:instrText>'
    '<w:fldChar w:fldCharType="end"/></w:r>'
)
WORD = {
    "drop capital": paragraph(run("B"), format='<w:framePr w:dropCap="margin"/>')
    + paragraph(run("o ran.")),
    "joined": paragraph(run("Bo "), format="<w:rPr><w:del/></w:rPr>") + paragraph(run("ran.")),
    "text box": paragraph(BOX, BREAK),
    "not struck": paragraph(run("Bo ran.", '<w:strike w:val="0"/>')),
    "Hidden text": paragraph(run("Bo ran."), run(" Why?", '<w:rStyle w:val="Secret"/>')),
    "Struck-out text": paragraph(run("Bo "), run("sat ", "<w:dstrike/>"), run("ran.")),
    "Pronunciation guides": paragraph(RUBY, run(" ran.")),
    "ruby field": paragraph(RUBY_FIELD, run(" ran.")),
    "The table of contents": paragraph(run("Home 2"), format='<w:pStyle w:val="TOC1"/>')
    + paragraph(run("Bo ran.")),
}
FRAME = "<draw:text-box><text:p>Bo ran.</text:p></draw:text-box></draw:frame>"
OPEN_DOCUMENT = {
    "text box": f'<text:p text:style-name="Last"><draw:frame>{FRAME}</text:p>',
    "box on a page": f'<draw:frame text:anchor-page-number="1">{FRAME}'
    '<text:p text:style-name="Last"/>',
    "Hidden text": '<text:p>Bo ran.<text:span text:style-name="Hidden">Why?</text:span></text:p>',
    "Struck-out text": '<text:p>Bo <text:span text:style-name="Struck">x</text:span>ran.</text:p>',
    "Pronunciation guides": "<text:p><text:ruby><text:ruby-base>Bo</text:ruby-base>"
    "<text:ruby-text>boh</text:ruby-text></text:ruby> ran.</text:p>",
    "Comments": "<text:p>Bo<office:annotation><text:p>Who?</text:p></office:annotation>"
    " ran.</text:p>",
    "The table of contents": "<text:table-of-content><text:index-body><text:p>Home 2</text:p>"
    "</text:index-body></text:table-of-content><text:p>Bo ran.</text:p>",
}


def check(result, kind):
    """A kind that has a capital is text that is left out, under that name."""
    assert result.each("caption") == ["Bo ran.", "Bo sat."]
    if kind[0].isupper():
        assert f"{kind}: " in result.out


@pytest.mark.parametrize("kind", WORD)
def test_word(imported, kind):
    check(imported(word_file(WORD[kind] + paragraph(run("Bo sat.")))), kind)


@pytest.mark.parametrize("kind", OPEN_DOCUMENT)
def test_open_document(imported, kind):
    check(imported(open_document_file(OPEN_DOCUMENT[kind] + "<text:p>Bo sat.</text:p>")), kind)


def test_italics_and_bold_become_markdown(imported):
    runs = (run("Bo "), run("ran ", "<w:i/>"), run("*far* "), run("off", "<w:b/>"), run("."))
    assert imported(word_file(paragraph(*runs))).each("caption") == [r"Bo *ran* \*far\* **off**."]
    xml = '<text:p>Bo <text:span text:style-name="Italic">ran</text:span>.</text:p>'
    result = imported(open_document_file(xml))
    assert (result.each("caption"), result.each("prompt")) == (["Bo *ran*."], ["Bo ran."])


def test_space_below_a_line_ends_its_stanza(imported):
    couplet = paragraph(run("Bo ran.")) + paragraph(
        run("Bo sat."), format='<w:spacing w:after="480"/>'
    )
    assert imported(word_file(couplet * 2)).each("caption") == ["Bo ran.\nBo sat."] * 2


def test_a_paragraph_has_its_style_s_name_and_its_indent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    format = '<w:pStyle w:val="Speech"/><w:ind w:left="1440"/>'
    word = word_file(paragraph(run("Go."), format=format))
    libre = open_document_file('<text:p text:style-name="Speech">Go.</text:p>')
    for name in (word, libre):
        [block] = office_blocks(tmp_path / name, [])
        assert (block.style_name, round(block.indent, 2)) == ("Speech", 1)


def word_table(rows):
    """A cell is its text, or `^` if it is merged upward. `>` after it makes it two wide."""
    xml = ""
    for row in rows:
        xml += "<w:tr>"
        for cell in row:
            format = '<w:gridSpan w:val="2"/>' if cell.endswith(">") else ""
            format += "<w:vMerge/>" if cell == "^" else '<w:vMerge w:val="restart"/>'
            xml += f"<w:tc><w:tcPr>{format}</w:tcPr>{paragraph(run(cell.strip('^>')))}</w:tc>"
        xml += "</w:tr>"
    return word_file(f"<w:tbl>{xml}</w:tbl>")


def open_document_table(rows):
    covered = "<table:covered-table-cell/>"
    xml = ""
    for row in rows:
        xml += "<table:table-row>"
        for cell in row:
            text = f"<text:p>{cell.strip('>')}</text:p></table:table-cell>"
            if cell == "^":
                xml += covered
            elif cell.endswith(">"):
                xml += f'<table:table-cell table:number-columns-spanned="2">{text}{covered}'
            else:
                xml += f"<table:table-cell>{text}"
        xml += "</table:table-row>"
    return open_document_file(f"<table:table>{xml}</table:table>")


@pytest.mark.parametrize("table", [word_table, open_document_table])
def test_a_cell_merged_downward_holds_for_each_of_its_rows(imported, table):
    rows = [
        ["Notes", "Description", "Caption"],
        ["Rain", "a hill", "One"],
        ["^", "a lake", "Two"],
        ["^", "", ""],
        ["^", "a road", "Three"],
        ["", "a barn", "Four"],
    ]
    result = imported(table(rows))
    assert result.each("caption") == ["One", "Two", "Three", "Four"]
    assert result.each("notes") == ["Rain", "Rain", "Rain", None]


@pytest.mark.parametrize("table", [word_table, open_document_table])
def test_a_cell_merged_across_does_not_shift_later_columns(imported, table):
    rows = [["Description", "Notes", "Caption"], ["a hill", "Rain", "One"], ["a lake>", "Two"]]
    result = imported(table(rows))
    assert result.each("caption") == ["One", "Two"]
    assert result.each("notes") == ["Rain", None]
