"""Exports a single web page with the pictures embedded in it."""

from base64 import b64encode
from html import escape
from pathlib import Path

from storyloom.export.book import INK, PAPER, Book
from storyloom.files import atomic

_STYLE = f"""
body {{ margin: 0 auto; padding: 1rem; max-width: 40rem; background: {PAPER}; color: {INK};
  font: 1.35rem/1.45 Georgia, serif; text-align: center; overflow-wrap: anywhere; }}
h1 {{ margin: 2rem 0; font-size: 2.4rem; line-height: 1.15; }}
figure {{ margin: 0 0 3rem; break-inside: avoid; }}
img {{ width: 100%; height: auto; border-radius: 0.5rem; }}
figcaption {{ margin-top: 0.75rem; white-space: pre-line; }}
"""


def export_html(book: Book, file: Path) -> None:
    title = escape(book.title)
    with atomic.writing(file) as stream:
        stream.write(
            '<!doctype html>\n<html>\n<head>\n<meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"<title>{title or 'A story'}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n"
            f"{f'<h1 dir=auto>{title}</h1>' if title else ''}\n".encode()
        )
        for page, words in zip(book.pages, book.words, strict=True):
            width, height = page.size()
            caption = f'<figcaption dir="auto">{escape(words)}</figcaption>' if words else ""
            stream.write(
                f'<figure><img alt="{escape(page.alt)}" width="{width}" height="{height}" '
                f'src="data:image/png;base64,{b64encode(book.png(page)).decode()}">'
                f"{caption}</figure>\n".encode()
            )
        stream.write(b"</body>\n</html>\n")
