import csv

import numpy as np
import pytest

from anchorjax import InputError
from anchorjax.labels import load


def test_every_real_sample_gives_its_expected_answer(shared_data, subtests):
    samples = shared_data / "samples"
    rows = list(csv.DictReader((samples / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    assert rows
    for row in rows:
        with subtests.test(row["path"]):
            if row["boxes"] == "refuse":
                with pytest.raises(InputError, match=row["path"]):
                    load(samples / row["path"])
                continue
            data = load(samples / row["path"])
            known = ~np.isnan(data.image_size_wh[:, 0])
            assert len(data) == int(row["boxes"])
            assert data.wh.mean(axis=0) == pytest.approx(
                [float(row["mean_w"]), float(row["mean_h"])], rel=2e-5
            )
            assert data.normalised == (row["unit"] == "normalised")
            assert ("all" if known.all() else "some" if known.any() else "none") == row["image_sizes"]
            if "mean in pixels" in row["note"]:
                pixels = (data.wh * data.image_size_wh[data.image_index]).mean(axis=0)
                stated = row["note"].partition("mean in pixels")[2].split("x")
                assert pixels == pytest.approx(list(map(float, stated)), abs=0.006)
            data.require_well_formed()
