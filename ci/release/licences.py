"""Completes what cargo-bundle-licenses has found, so that every licence has its text.

MIT, BSD and Apache require their text to go with the program, yet many crates ship none, or only a
pointer to one. Such a crate gets the standard text, from the SPDX list in the `spdx` crate. This
fails if a licence is still without one.

Usage: cargo-bundle-licenses --format json | python3 licences.py SPDX_CRATE >THIRD-PARTY.yaml
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import yaml

# A crate's copy of a licence may lack the title or an appendix, so it need not have every word.
SHARE_OF_WORDS = 0.8
NOTICE_FILE = re.compile(r"LICEN[CS]E|COPYRIGHT|NOTICE")


def standard_texts(spdx_crate: Path) -> dict[str, str]:
    """The text of each licence and exception. The crate holds each as a raw string in a file."""
    source = spdx_crate / "src"
    index = re.findall(r'"([^"]+)",\s*include!\("([^"]+)"\)', read(source / "text.rs"))
    return {name: read(source / path).strip().strip("r#")[1:-1] for name, path in index}


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def is_copy(text: str, standard: str) -> bool:
    found, wanted = (set(re.findall(r"[a-z]+", each.lower())) for each in (text, standard))
    return len(found & wanted) >= SHARE_OF_WORDS * len(wanted)


def complete(crate: dict, package: dict, standards: dict[str, str]) -> None:
    """Gives each of the crate's licences its text, and adds the notices that the tool passes over."""
    replaced = False
    for licence in crate["licenses"]:
        parts = [standards.get(name) for name in licence["license"].split(" WITH ")]
        if not all(parts):
            sys.exit(f"error: {package['name']} names {licence['license']}, which has no standard text")
        standard = "\n".join(parts)
        if not is_copy(licence["text"], standard):
            licence.update(text=standard, text_from="The SPDX License List")
            replaced = True

    # A standard text cannot say who holds the copyright, so the crate's authors and its own files go
    # with it. A crate that links a C library has that library's notices one folder down.
    if replaced and package["authors"]:
        crate["authors"] = package["authors"]
    folder = Path(package["manifest_path"]).parent
    paths = [*folder.glob("*"), *folder.glob("*/*")] if replaced or package["links"] else []
    texts = [licence["text"] for licence in crate["licenses"]]
    for path in sorted(paths):
        if path.is_file() and NOTICE_FILE.match(path.name) and read(path) not in texts:
            crate.setdefault("notices", {})[str(path.relative_to(folder))] = read(path)


def represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """Keeps a text readable. YAML's block style allows no tab, page break or space at a line's end."""
    if "\n" not in text:
        return dumper.represent_str(text)
    lines = "".join(line.expandtabs().rstrip() + "\n" for line in text.lstrip("\ufeff").splitlines())
    return dumper.represent_scalar("tag:yaml.org,2002:str", lines, style="|")


def main(spdx_crate: Path) -> None:
    bundle = json.load(sys.stdin.buffer)
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--locked", "--format-version=1"]))
    packages = {(package["name"], package["version"]): package for package in metadata["packages"]}
    standards = standard_texts(spdx_crate)
    if not bundle["third_party_libraries"]:
        sys.exit("error: no dependency is listed")
    for crate in bundle["third_party_libraries"]:
        complete(crate, packages[crate["package_name"], crate["package_version"]], standards)
    yaml.SafeDumper.add_representer(str, represent_text)
    yaml.safe_dump(bundle, sys.stdout.buffer, encoding="utf-8", allow_unicode=True, sort_keys=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
