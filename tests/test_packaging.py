import os
import subprocess
import sys
import zipfile
from importlib.metadata import distributions

import pytest

PACKAGES = ("engine", "explorer", "resources")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory, pytestconfig):
    """The wheel, built from the source archive as `pip install` of that archive would."""
    built, folder = tmp_path_factory.mktemp("built"), tmp_path_factory.mktemp("unpacked")
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", built]
    subprocess.run([*command, pytestconfig.rootpath], check=True)
    (wheel,) = built.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def files_in(root):
    return {
        path.relative_to(root)
        for package in PACKAGES
        for path in (root / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }


def test_the_wheel_holds_every_file(unpacked, pytestconfig):
    root = pytestconfig.rootpath
    pages = [*root.glob("docs/**/*.*"), root / "CHANGELOG.md", root / "CONTRIBUTING.md"]
    manual = {"resources/manual" / page.relative_to(root) for page in pages}
    assert files_in(unpacked) == files_in(root) | manual


def test_the_manual_is_read_from_the_wheel(unpacked, tmp_path):
    script = "from explorer.features.help.manual import Manual; print(*Manual().pages, sep='\\n')"
    environment = os.environ | {"PYTHONPATH": str(unpacked)}
    command = [sys.executable, "-c", script]
    pages = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).splitlines()
    assert str(unpacked / "resources/manual/docs/tutorial.md") in pages
    assert all(page.startswith(str(unpacked)) for page in pages)


def test_the_entry_point_runs_outside_the_checkout(unpacked, tmp_path):
    (distribution,) = distributions(path=[str(unpacked)])
    entry = distribution.entry_points.select(group="console_scripts")["queuescope"]
    script = f"""
import sys, {", ".join(PACKAGES)}
from {entry.module} import {entry.attr}
for name in {PACKAGES}:
    assert sys.modules[name].__file__.startswith({str(unpacked)!r})
sys.exit({entry.attr}())
"""

    def queuescope(*arguments):
        environment = os.environ | {"PYTHONPATH": str(unpacked)}
        command = [sys.executable, "-c", script, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment)

    queuescope("create", "orders")
    queuescope("send", "orders", "Hello")
    assert queuescope("receive", "orders") == b"Hello"
