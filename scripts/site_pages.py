"""A MkDocs hook that brings the pages outside docs/ into the site, and mends the links to them."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
OUTSIDE = {
    ROOT / "README.md": "index.md",
    ROOT / "CHANGELOG.md": "changelog.md",
    ROOT / "oncodrift/profiles/data/README.md": "data.md",
    ROOT / "oncodrift/profiles/data/LICENSE-Artistic-2.0.txt": "LICENSE-Artistic-2.0.txt",
}
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#]+")


def on_files(files, config):
    for source, page in OUTSIDE.items():
        files.append(File.generated(config, page, abs_src_path=str(source)))
    return files


def on_page_markdown(markdown, page, **_):
    sources = {name: source for source, name in OUTSIDE.items()}
    folder = sources.get(page.file.src_uri, DOCS / page.file.src_uri).parent

    def place_in_site(link):
        target = (folder / link[0]).resolve()
        if target.is_relative_to(DOCS):
            return target.relative_to(DOCS).as_posix()
        return OUTSIDE.get(target, link[0])

    return RELATIVE_LINK.sub(place_in_site, markdown)
