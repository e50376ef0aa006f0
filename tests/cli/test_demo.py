"""The demo, and its reports in a browser."""

import json
import os
import re
import shutil
import subprocess

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from nipype_power.cli import main

pytestmark = pytest.mark.slow

# These run in a page that frames the report, since the report allows no script but its own.
PROBE = """
<iframe src="{page}" style="width: {width}px; height: 800px; border: 0" onload="
    const page = this.contentDocument;
    document.title = JSON.stringify({{
        width: page.documentElement.scrollWidth,
        answer: page.querySelector('.answer p').getBoundingClientRect().bottom,
        pictures: [...page.querySelectorAll('.scroll img')].map(image => image.naturalWidth),
        links: [...page.links].map(link => link.getAttribute('href')),
        fetched: this.contentWindow.performance.getEntriesByType('resource').length,
    }})"></iframe>
"""
VIEWER_PROBE = """
<iframe src="{page}" style="width: {width}px; height: 800px; border: 0" onload="
    const page = this.contentDocument, part = name => page.querySelector('.viewer .' + name);
    const canvas = part('slices'), box = canvas.getBoundingClientRect(), seen = {{}};
    const note = step => seen[step] = [part('readout').value, canvas.toDataURL().length];
    note('start');
    part('places').selectedIndex = 1;
    part('places').dispatchEvent(new Event('change'));
    note('second');
    const place = {{clientX: box.left + 0.92 * box.width, clientY: box.top + 0.6 * box.height}};
    canvas.dispatchEvent(new MouseEvent('click', place));
    part('threshold').click();
    note('clicked');
    document.title = JSON.stringify({{
        ...seen, canvas: box.width, width: page.documentElement.scrollWidth,
    }})"></iframe>
"""
NO_SCRIPT_PROBE = """
<iframe sandbox="allow-same-origin" src="{page}" style="width: {width}px" onload="
    const heights = tag => [...this.contentDocument.querySelectorAll(tag)].map(e => e.offsetHeight);
    document.title = JSON.stringify({{
        viewer: heights('.viewer'), pictures: heights('.scroll img'),
    }})"></iframe>
"""
OFFLINE = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


def look_at(page, width, scratch, script=PROBE):
    (probe := scratch / "probe.html").write_text(script.format(page=page.as_uri(), width=width))
    flags = ["--allow-file-access-from-files", f"--user-data-dir={scratch / 'profile'}"]
    shown = subprocess.run(
        ["chromium", *OFFLINE, *flags, "--dump-dom", probe.as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    return json.loads(re.search("<title>(.*)</title>", shown.stdout)[1])


def test_demo_reads_well_on_a_phone_and_offline(tmp_path):
    index = tmp_path / "demo" / "report.html"
    assert main(["demo", "-o", str(index.parent)]) == 0
    assert main(["verify", str(index.parent)]) == 0
    if not shutil.which("chromium"):
        pytest.skip("the demo ran; looking at it needs chromium")
    links = look_at(index, 1200, tmp_path)["links"]
    assert len(links) == 6
    for page in [index, *(index.parent / link for link in links)]:
        seen = look_at(page, 380, tmp_path)
        assert seen["width"] <= 380, page
        assert seen["answer"] < 800, page
        assert min(seen["pictures"]) > 1000, page
        assert not seen["fetched"], page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_viewer_shows_the_maps_values_and_the_page_reads_without_it(command, study, tmp_path):
    table = ["--participants", study.participants_file, "--behavior", "memory"]
    folder = command("regress", "--images", *study.images, *table, "--inference", "fdr").folder
    peaks, page = pd.read_csv(folder / "peaks.tsv", sep="\t"), folder / "report.html"
    t_map = nib.load(next(folder.glob("*stat-t_statmap.nii.gz")))
    for width in (1200, 380):
        seen = look_at(page, width, tmp_path, VIEWER_PROBE)
        assert 0.7 * width < seen["canvas"] <= seen["width"] <= width
        for step, place in zip(("start", "second"), peaks.place, strict=False):
            assert seen[step][0].startswith(place)
        steps = [seen[step] for step in ("start", "second", "clicked")]
        assert len({picture for _, picture in steps}) == 3
        for readout, _ in steps:
            *mm, shown = map(float, re.findall(r"-?[\d.]+", readout))
            voxel = np.rint(nib.affines.apply_affine(np.linalg.inv(t_map.affine), mm)).astype(int)
            assert shown == pytest.approx(t_map.dataobj[tuple(voxel)], abs=0.1)
        assert mm[0] > 20  # the click was on the right of the axial slice
    plain = look_at(page, 380, tmp_path, NO_SCRIPT_PROBE)
    assert plain["viewer"] == [0]
    assert min(plain["pictures"]) > 50
