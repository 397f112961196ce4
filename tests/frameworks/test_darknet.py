from dataclasses import replace

import numpy as np
import pytest

import anchorjax as aj
from anchorjax.base.errors import InputError
from anchorjax.base.resize import Resize
from anchorjax.configs.read import read_model
from anchorjax.configs.write import check_writable, write_config
from tests.configs.models import (
    HALVE,
    SIX,
    by_stride,
    changed_keys,
    darknet_reads,
    head,
    net,
    result_for,
    saved,
    two_heads,
)

STOCK = (((10, 14), (23, 27), (37, 58)), ((81, 82), (135, 169), (344, 319)))


def read(tmp_path, text):
    return read_model(saved(tmp_path, "my.cfg", text))


def rewritten(tmp_path, text, **changes):
    result = result_for(replace(read(tmp_path, text), **changes))
    return result, write_config(result, tmp_path / "my.cfg").path.read_bytes().decode()


def test_reads_the_input_and_the_levels(tmp_path):
    model = read(tmp_path, two_heads())
    assert (model.name, model.config, model.framework) == ("my.cfg", tmp_path / "my.cfg", "darknet")
    assert (model.strides, model.counts, model.anchors) == ((16, 32), (3, 3), STOCK)
    assert (model.resize, model.idle, model.notes) == (Resize("stretch", (416, 320)), (), ())
    assert read(tmp_path, net(HALVE, head(""), options="letter_box=1")).resize.rule == "letterbox"


@pytest.mark.parametrize(
    ("layers", "stride"),
    [
        ("[maxpool]\nsize=2\nstride=2\n", 16),
        ("[maxpool]\nsize=2\nstride=1\n", 8),
        ("[maxpool]\nsize=5\n", 8),
        ("[maxpool]\nmaxpool_depth=1\nstride=2\n", 8),
        ("[local_avgpool]\nstride=2\n", 16),
        ("[conv]\nstride_x=2\nstride_y=2\n", 16),
        ("[conv]\nstride=2\nstride=4\n", 16),
        ("[upsample]\n", 4),
        ("[upsample]\nstride=4\n", 2),
        ("[upsample]\nstride=-2\n", 16),
        ("[reorg]\nstride=2\n", 16),
        ("[reorg3d]\nstride=2\nreverse=1\n", 4),
        ("[route]\nlayers=1\ngroups=2\n", 4),
        ("[shortcut]\nfrom=-3\n[dropout]\n[sam]\nfrom=-2\n", 8),
        ("[avgpool]\n[convolutional]\n[scale_channels]\nfrom=-3\n", 8),
        ("[mystery]\n[route]\nlayers=-1,-2\n", 8),
    ],
)
def test_derives_strides(tmp_path, layers, stride):
    assert read(tmp_path, net(HALVE * 3, layers, head(""))).strides == (stride,)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (net("[mystery]\n", HALVE, head("")), "line 6: the layer 'mystery' has no known stride.*--strides"),
        (net("[conv]\nstride_x=2\n", head("")), "stride_x and stride_y differ"),
        (
            net(HALVE * 2, "[route]\nlayers=0,1\n", head("")),
            "line 19: this layer joins inputs of different strides",
        ),
        (net(HALVE, "[route]\nlayers=5\n", head("")), "names layer 5"),
        (net("[upsample]\n", head("")), "0.5, which is not a whole number"),
        (net(HALVE * 100, head("")), "not a whole number from 1 to 4096"),
        (net(HALVE, "[softmax]\n"), "no anchor boxes"),
        (net(HALVE, "[detection]\n"), "YOLOv1"),
        (net(HALVE, head("6,7,8")), "mask holds 6, but with num=6"),
        (net(HALVE, head("0 1 2")), "commas between them"),
        (net(HALVE, head("", "10,14,wide")), "got 'wide'"),
        (net(HALVE, head("", num=10**6)), "from 1 to 256"),
        (net(HALVE, head("", kind="region"), head("")), "another unit"),
        (net(HALVE, head("")).replace("width", "Width"), "line 3: Darknet ignores 'Width'"),
        (net(HALVE, head("")).replace("height=320", ""), "needs height="),
        (HALVE + head(""), r"must be \[net\]"),
    ],
)
def test_names_what_it_cannot_read(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_an_anchor_on_no_head_is_idle_until_the_mask_is_repaired(tmp_path):
    text = two_heads(fine=head("1,2,3"))
    model = read(tmp_path, text)
    assert (model.anchors, model.counts, model.idle) == (STOCK, (3, 3), (0,))
    assert "no mask holds anchor 0" in model.notes[0]
    result, after = rewritten(tmp_path, text)
    assert darknet_reads(after) == by_stride(result)
    assert changed_keys(text, after) == {"anchors", "mask"}
    assert read_model(tmp_path / "my.cfg").notes == ()


def test_idle_counts_through_the_levels_and_not_the_list(tmp_path):
    model = read(tmp_path, two_heads(head("0,1"), head("3,4,5")))
    assert model.anchors == STOCK[::-1]
    assert (model.counts, model.idle) == ((3, 2), (5,))


def test_a_mask_copied_to_every_head_leaves_no_level_empty(tmp_path):
    model = read(tmp_path, two_heads(head("0,1,2")))
    assert (model.anchors, model.idle) == ((STOCK[0], STOCK[0] + STOCK[1]), (6, 7, 8))


def test_sound_masks_stay_in_whatever_order(tmp_path):
    text = two_heads(head("0, 2, 4"), head("1, 3, 5"))
    result, after = rewritten(tmp_path, text)
    assert darknet_reads(after) == by_stride(result)
    assert changed_keys(text, after) == {"anchors"}


@pytest.mark.parametrize("kind", ["yolo", "Gaussian_yolo"])
@pytest.mark.parametrize("seed", range(8))
def test_new_counts_change_mask_num_and_filters_together(tmp_path, kind, seed):
    counts = tuple(np.random.default_rng(seed).integers(1, 7, 2).tolist())
    text = two_heads(head("3,4,5", kind=kind), head("0,1,2", kind=kind, classes=7))
    result, after = rewritten(tmp_path, text, counts=counts)
    assert darknet_reads(after) == by_stride(result)
    assert changed_keys(text, after) <= {"anchors", "mask", "num", "filters"}


@pytest.mark.parametrize(("counts", "keys"), [((6,), {"anchors"}), ((4,), {"anchors", "num", "filters"})])
def test_region_anchors_are_in_cells(tmp_path, counts, keys):
    text = net(HALVE * 5, head("", kind="region"))
    model = read(tmp_path, text)
    assert (model.framework, model.anchors[0][0]) == ("darknet-region", (320, 448))
    result, after = rewritten(tmp_path, text, counts=counts)
    assert darknet_reads(after) == by_stride(result)
    assert changed_keys(text, after) == keys


def test_cells_of_any_stride_read_back_exactly(tmp_path):
    result, _ = rewritten(tmp_path, net("[conv]\nstride=7\n", head("", kind="region")))
    assert np.array_equal(read_model(tmp_path / "my.cfg").anchors[0], result.anchors)


@pytest.mark.parametrize(
    ("fine", "first", "note"),
    [
        (head("0,1,2", SIX.replace("10,14", "9,9")), (9, 9), "different lists"),
        (head("0,1,2", SIX.replace(",  ", " ")), (10, 1423), "reads these 12 numbers as 7"),
        (head("0,1,2", "10"), (10, 0.5), "leaves the rest at 0.5"),
        (head("0,1,2", SIX + ", 5,5"), (10, 14), "ignores the rest"),
        (head("0,1,2", filters=255), (10, 14), "unless filters=21"),
        (head("0,1,2", SIX.replace("10,14", "0,0")), None, "not above 0"),
        (head("0,1,2").replace(f"anchors = {SIX}\n", ""), None, "no anchors yet"),
        (head("0,1,2", ""), None, "no anchors yet"),
    ],
)
def test_faults_are_read_as_darknet_reads_them_and_then_repaired(tmp_path, fine, first, note):
    model = read(tmp_path, two_heads(fine=fine))
    assert (model.anchors[0][0] if model.anchors else None) == first
    assert note in model.notes[0]
    result, after = rewritten(tmp_path, two_heads(fine=fine))
    assert darknet_reads(after) == by_stride(result)
    assert read_model(tmp_path / "my.cfg").notes == ()


def test_heads_without_masks_get_them(tmp_path):
    result, after = rewritten(tmp_path, two_heads(head(""), head("")).replace("\n", "\r\n"), counts=(3, 3))
    assert darknet_reads(after) == by_stride(result)
    assert after.count("\n") == after.count("\r\n")


def test_comments_keep_their_old_values(tmp_path):
    text = two_heads(fine=head("0,1,2", f"{SIX}  # from COCO\n#anchors = 1,2\n;mask=5"))
    result, after = rewritten(tmp_path, text)
    assert darknet_reads(after) == by_stride(result)
    assert "  # from COCO\n#anchors = 1,2\n;mask=5\n" in after


def test_new_counts_need_a_convolution_before_the_head(tmp_path):
    model = read(tmp_path, net(HALVE, head("").replace("[yolo]", "[dropout]\n[yolo]")))
    check_writable(model, model.config)
    with pytest.raises(InputError, match="not a convolution"):
        check_writable(replace(model, counts=(4,)), model.config)


def test_says_when_the_fit_was_for_another_input(tmp_path):
    model = replace(read(tmp_path, two_heads()), resize=Resize("letterbox", (608, 352)))
    notes = write_config(result_for(model), tmp_path / "new.cfg").notes
    assert "width=608, height=352, letter_box=1" in notes[0]
    assert "need training" in notes[1]


def test_every_sample_round_trips_and_is_then_kept(tmp_path, shared_data):
    samples = sorted((shared_data / "samples" / "configs").rglob("*.cfg"))
    wh = np.random.default_rng(0).lognormal(3.8, 0.7, (2000, 2))
    assert len(samples) == 8
    for sample in samples:
        result = aj.fit(wh, model=read_model(sample))
        before, path = sample.read_text(), write_config(result, tmp_path / sample.name).path
        assert darknet_reads(path.read_text()) == by_stride(result)
        faulty = {"mask"} if sample.name == "yolov4-tiny.cfg" else set()
        assert changed_keys(before, path.read_text()) == {"anchors"} | faulty
        assert aj.check(wh, read_model(path)).metrics == result.metrics
        assert aj.verdict(wh, model=read_model(path)).verdict == "keep"


@pytest.mark.parametrize(("line", "floor"), [("", 3), ("iou_thresh=1\n", 3), ("iou_thresh = .213\n", 2)])
def test_iou_thresh_lowers_the_floor_of_the_coarser_levels(tmp_path, line, floor):
    assert read(tmp_path, two_heads(fine=head("0,1,2") + line)).size_ranges()[1, 0] == floor * 32


def test_a_bare_reorg_halves_the_map_and_an_unknown_layer_does_not_end_the_run(tmp_path):
    text = net("[reorg]\n", HALVE * 4, "[attention]\n", head(""))
    assert read_model(saved(tmp_path, "my.cfg", text)).strides == (32,)


def test_heads_that_list_their_inputs_take_those_strides(tmp_path):
    heads = (f"[yolo]\nfrom=4,3\nmask={mask}\nanchors={SIX}\nnum=6\n" for mask in ("3,4,5", "0,1,2"))
    model = read_model(saved(tmp_path, "my.cfg", net(HALVE * 5, *heads)))
    assert (model.strides, model.anchors[0][0], model.defect) == ((16, 32), (10, 14), None)


def test_given_strides_settle_a_cfg_and_follow_its_masks(tmp_path):
    path = saved(tmp_path, "my.cfg", net("[mystery]\n", head("3,4,5"), "[mystery]\n", head("0,1,2")))
    result = result_for(model := read_model(path, strides=[8, 16]))
    assert (model.strides, model.anchors[0][0]) == ((8, 16), (10, 14))
    again = read_model(write_config(result, path).path, strides="8,16")
    assert np.array_equal(np.concatenate(again.anchors), result.anchors)


@pytest.mark.parametrize(("anchors", "is_wrong"), [("40,52, 210,250", True), ("1.1,1.2, 16.6,10.5", False)])
def test_a_region_whose_anchors_are_pixels_is_told_its_unit(tmp_path, anchors, is_wrong):
    model = read_model(saved(tmp_path, "my.cfg", net(HALVE * 5, head("", anchors, kind="region", num=2))))
    assert ("in cells of 32 px, and these look like pixels" in (model.fault() or "")) == is_wrong
