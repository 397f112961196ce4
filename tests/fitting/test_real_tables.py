"""Plain clusters on real labels, against the best that long searches have found."""

import pytest

import anchorjax as aj

BEST_KNOWN = {  # boxes, mean IoU and ratio fitness: k = 9, letterboxed to 640
    "voc2007_trainval": (12_608, 0.6902, 0.7583),
    "kitti_train": (40_570, 0.7188, 0.7850),
    "visdrone2019_train": (342_308, 0.6866, 0.7547),
    "sroie_textlines": (33_626, 0.7471, 0.8062),
    "neu_det": (4_189, 0.6920, 0.7589),
    "bccd": (4_886, 0.8841, 0.9148),
}


@pytest.mark.parametrize("name", BEST_KNOWN)
def test_close_to_the_best_known(shared_data, name):
    import polars as pl

    boxes, mean_iou, ratio_fitness = BEST_KNOWN[name]
    table = pl.read_csv(shared_data / "tables" / f"{name}.csv.gz", infer_schema_length=None)
    data = aj.Dataset.from_frame(table.drop("difficult", strict=False))  # The figures count every row.
    for seed in range(3):
        by_iou, by_ratio = (
            aj.fit(data, model=None, objective=match, recall_weight=0, seed=seed)
            for match in ("iou", "ratio")
        )
        assert by_iou.boxes == boxes
        assert by_iou.metrics.mean_iou >= mean_iou - 0.001
        assert by_ratio.metrics.ratio_fitness >= ratio_fitness - 0.002


@pytest.mark.parametrize(("k", "least"), [(5, 0.6245), (9, 0.6935)])
def test_the_yolov2_papers_setting(shared_data, k, least):
    data = aj.load(shared_data / "tables" / "voc2007_trainval.csv.gz")
    assert aj.fit(data, k, model=None, size=416, resize="stretch", recall_weight=0).metrics.mean_iou >= least
