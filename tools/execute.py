"""Run notebooks and store their outputs. A notebook whose outputs are the same is unchanged."""

import base64
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from support import hillstrom


def execute(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    tags = {tag for cell in notebook.cells for tag in cell.metadata.get("tags", [])}
    if hillstrom.TAG in tags and hillstrom.find() is None:
        print(f"{path}: skipped, because it {hillstrom.HOW_TO_GET}")
        return
    NotebookClient(
        notebook,
        timeout=600,
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
    ).execute()
    # The rest of this entry records the interpreter's version, which varies between machines.
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    text = nbformat.writes(notebook) + "\n"
    changed = text != path.read_text(encoding="utf-8")
    if changed:
        path.write_text(text, encoding="utf-8")
    if path.stem == "index":
        # The README shows the front page's figure.
        (image,) = (o.data["image/png"] for c in notebook.cells for o in c.get("outputs", []))
        (path.parent / "_static" / "ladder.png").write_bytes(base64.b64decode(image))
    print(f"{path}: {'updated' if changed else 'unchanged'}")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        execute(Path(name))
