import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pytest

from anchorjax import InputError
from anchorjax.labels import Dataset, load
from tests.labels.pieces import HEADER, picture, places

BOX = "a.jpg,640,480,cat,10,20,40,80\n"


@pytest.fixture
def table(tree):
    return lambda text: load(tree({"t.csv": text}) / "t.csv")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "TRAIN,gs://b/a.jpg,{},10,20,,,40,80,,\n"),
        ("", "a.jpg,10,20,40,80,{}\n"),
        ("", "{},10,20,30,60,a.jpg,640,480\n"),
        ('"A title\non two lines"\n"file\nname";class;"x\nmin";ymin;xmax;ymax\n', "a.jpg;{};10;20;40;80\n"),
    ],
)
def test_a_line_break_in_a_quoted_cell_at_the_top_loses_no_row(table, header, row, end):
    data = table((header + row.format('"big\ncat"') + row.format("dog") * 3).replace("\n", end))
    assert (data.wh.tolist(), len(data.class_names), len(data.skipped)) == ([[30, 60]] * 4, 2, 0)


def test_a_first_row_with_an_empty_cell_is_skipped_and_not_taken_for_a_title(table):
    data = table("Export,2024,,,,\na.jpg,,20,40,80,cat\n" + "b.jpg,10,20,40,80,cat\n" * 12)
    assert (len(data), [(box.reason, box.position) for box in data.skipped]) == (
        12,
        [("missing or not a number", 2)],
    )


@pytest.mark.parametrize(
    "text",
    [
        " Y Max ,X-Max,Label,y_min,XMIN (px)\n80,40,cat,20,10\n",
        ",x1,y1,x2,y2\n0,10,20,40,80\n",
        "x0|y0|x1|y1\n10|20|40|80\n",
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\ncat,10,20,30,60,a.jpg\n",
        "x_center  y_center  width  height\n 25  50  30  60\n",
        "x1,y1,x2,y2,x3,y3,x4,y4\n10,30,30,20,40,70,20,80\n",
        'sep=;\nWidth, height and more\n"xmin";"ymin";"xmax";"ymax";\n"10,0";20;40;80;\n;;;;\n',
        "a.jpg,10,20,40,80,cat\nb.jpg,,,,,\n",
        "a.jpg,10,20,40,80,cat,640,480\n",
        "TRAIN,gs://b/a.jpg,cat,10,20,,,40,80,,\n",
        f"{HEADER},px,px,,px,px,px,px\n{BOX}{HEADER}Total,640,480,,10,20,40,80\nExported on 3 May\n",
        f'{HEADER}a.jpg,640,480,12" pipe,10,20,40,80\n',
    ],
)
def test_layouts(text, table):
    data = table(text)
    assert (data.boxes_xyxy.tolist(), len(data.skipped)) == ([[10, 20, 40, 80]], 0)


def test_each_bad_row_has_its_reason_and_line(table):
    rows = [
        "a.jpg,640,480,cat,10,5,20,5,40,5,80,5\n",
        "\n",
        "a.jpg,640,480,cat,n/a,20,40,80\n",
        BOX,
        "b.jpg,64,48,cat,1",
    ]
    data = table(f"Title\n\n{HEADER}{''.join(rows)}")
    missing = "missing or not a number"
    assert places(data) == [("wrong number of fields", 4), (missing, 6), (missing, 8)]
    assert data.locate(0).endswith("t.csv, line 7")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("seed", range(4))
def test_lines_are_the_files_own_after_cells_with_line_breaks(table, seed, end):
    rng, text, starts = np.random.default_rng(seed), "Title\nimage,note,xmin,ymin,xmax,ymax\n", []
    for xmin in (1, 1, 1, "x", 1):
        starts.append(text.count("\n") + 1)
        note = rng.choice(["plain", '"a\nb"', '"a ""5""\n\n, b"', '""'])
        text += f"a.jpg,{note},{xmin},2,30,40" + "\n" * rng.integers(1, 3)
    data = table(text.rstrip().replace("\n", end))
    assert places(data) == [("missing or not a number", starts.pop(3))]
    assert [int(data.locate(box).split()[-1]) for box in range(4)] == starts


@pytest.mark.parametrize(("name", "is_like"), [("CAT", True), ("ｃａｔ", True), ("cart", False)])
def test_classes_that_differ_only_in_case_are_named(table, name, is_like):
    data = table(HEADER + BOX + BOX.replace("cat", name))
    assert len(data.class_names) == 2
    assert any("'cat'" in note and repr(name) in note for note in data.notes) == is_like


def test_a_bad_first_row_is_not_taken_for_a_title(table):
    assert places(table("a.jpg,x,2,3,4,cat\n" + "a.jpg,1,2,3,4,cat\n" * 3)) == [
        ("missing or not a number", 1)
    ]


def test_totals_under_a_table_that_starts_with_the_class(table):
    data = table("cat,10,20,30,60,a.jpg,640,480\n" * 3 + "Total,30,60,90,180,,1920,1440\n")
    assert (data.wh.tolist(), len(data.skipped)) == ([[30, 60]] * 3, 0)


def test_flags(table):
    data = table("xmin,ymin,xmax,ymax,difficult,IsGroupOf\n0,0,4,5,0,-1\n0,0,4,5,TRUE,0\n0,0,4,5,,1.0\n")
    assert places(data) == [("difficult", 3), ("crowd", 4)]


def test_width_and_height_that_are_the_boxs_are_no_image_size(table):
    assert np.isnan(table(f"{HEADER}a.jpg,30,60,cat,10,20,40,80\n").image_size_wh).all()


def test_one_name_with_two_sizes_is_two_images(table):
    data = table(f"{HEADER}{BOX}a.jpg,100,200,cat,1,2,3,4\n")
    assert data.image_size_wh[data.image_index].tolist() == [[640, 480], [100, 200]]


def test_thousands_separators(table):
    assert table('w,h\n"1,200.5",30.25\n').wh.tolist() == [[1200.5, 30.25]]
    assert table("w;h\n1.200,5;30,25\n").wh.tolist() == [[1200.5, 30.25]]
    assert table("w;h\n12,500;130,250\n").wh.tolist() == [[12.5, 130.25]]
    for text in ('w,h\n30,40\n"1,200",30\n', "w;h\n30;40\n1.200;30\n"):
        with pytest.raises(InputError, match=r"line 3: '1.200' may have a thousands separator"):
            table(text)


@pytest.mark.parametrize(
    "text",
    [
        "filename,width,height\na.jpg,640,480\n",
        "filename,width,height,xmin,ymin,xmax\na.jpg,640,480,1,2,3\n",
        "pic,c1,c2,c3,c4,kind\n" + "a.jpg,1,2,3,4,cat\n" * 3,
    ],
)
def test_columns_are_not_guessed_at(text, table):
    with pytest.raises(InputError, match="xmin, ymin, xmax, ymax"):
        table(text)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_data_frames(make):
    columns = {
        "image": ["a", "b", None],
        "class": [3, 4, 4],
        "x": [0, 0, 0],
        "y": [0, 0, 0],
        "w": [4.0, None, 2.5],
    }
    data = load(make(columns | {"h": ["5", "6", "7"]}), image_size=64)
    assert (data.wh.tolist(), places(data)) == ([[4, 5], [2.5, 7]], [("missing or not a number", 2)])
    assert data.class_names == ("3", "4") and (data.image_size_wh == 64).all()
    with pytest.raises(InputError, match="no box columns"):
        Dataset.from_frame(make(columns))


@pytest.mark.parametrize("make", [np.array, jnp.array, list])
def test_arrays(make):
    boxes, sizes = make([[0.5, 0.5, 0.25, 0.5]] * 2), make([[100, 200], [400, 200]])
    data = Dataset.from_arrays(boxes, layout="cxcywh", image_size=sizes, classes=make([7, 2]))
    assert data.normalised and [data.class_names[index] for index in data.class_index] == ["7", "2"]
    assert (data.wh * data.image_size_wh[data.image_index]).tolist() == [[25, 100], [100, 100]]


@pytest.mark.parametrize(
    ("boxes", "options", "message"),
    [
        (np.ones((2, 3)), {}, r"\(N, 4\); got \(2, 3\)"),
        (np.ones((0, 2)), {}, "no boxes"),
        ([[np.nan, 1]], {}, "not a number"),
        ([[1, 2], [3]], {}, "must be an array"),
        ([[1, 2]], {"classes": [1, 2]}, "one entry a box"),
        ([[1, 2]], {"image_size": (1, 2, 3)}, "image_size"),
        ([[1, 2]], {"layout": "hw"}, "layout"),
    ],
)
def test_bad_arrays(boxes, options, message):
    with pytest.raises(InputError, match=message):
        Dataset.from_arrays(boxes, **options)


@pytest.mark.parametrize(
    "text",
    [
        "a.jpg,7,10,20,30,60\n",
        "pic,n,c1,c2,c3,c4\na.jpg,7,10,20,30,60\n",
        "0,1,2,3,4,5\na.jpg,7,10,20,30,60\n",
        "Batch 7\n\nimage;n;xmin;ymin;xmax;ymax;more\na.jpg;7;10,0;20;30;60;text\n",
        "a.jpg  7 10 20 30 60 0.9\n",
    ],
)
def test_columns_name_any_table(text, tree):
    root = tree({"t.txt": text})
    for data in (load(root / "t.txt", columns="image,-,x,y,w,h"), load(root, columns=["Image", *"-xywh"])):
        assert (data.image_names, data.boxes_xyxy.tolist()) == (("a.jpg",), [[10, 20, 40, 80]])


def test_columns_name_the_rows_of_a_file_for_each_image(tree):
    files = {
        "labels/a.txt": "10 20 30 60 1\n",
        "labels/b.txt": "1 2 3 4 0\n",
        "labels/classes.txt": "ant\nbee",
    }
    root = tree(files | {"images/b.jpg": picture(50, 40), "data.yaml": "train: images\nnames: [ant, bee]"})
    for path in (root, root / "data.yaml", sorted((root / "labels").iterdir())[:2]):
        data = load(path, columns="x,y,w,h,class")
        assert (data.wh.tolist(), data.image_size_wh[1].tolist()) == ([[30, 60], [3, 4]], [50, 40])
        assert [data.class_names[index] for index in data.class_index] == ["bee", "ant"]


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("t.csv", "image,x,y,w", "names no whole box"),
        ("t.csv", "imgae,x,y,w,h", "cannot use 'imgae'"),
        ("t.csv", "-,-,-,-,-,-,-,x,y,w,h", "no row with a box in columns 8, 9, 10, 11"),
        ("t.json", "x,y,w,h", "is for tables and text rows"),
    ],
)
def test_bad_columns(name, columns, message, tree):
    with pytest.raises(InputError, match=message):
        load(tree({"t.csv": BOX, "t.json": '{"annotations": []}'}) / name, columns=columns)


@pytest.mark.parametrize(
    "cell",
    [
        "[[200, 100, 30, 60], [5.0, 90, 7, 8]]",
        "200 100 30 60;5 90 7 8",
        "[(np.float32(200.0), 100, 30, 60), (5, 90, 7, 8)]",
        "[{'x': 200, 'y': 100, 'w': 30, 'h': 60}, {'h': 8, 'w': 7, 'x': 5, 'y': 90}]",
    ],
)
def test_boxes_in_one_cell(cell, table):
    data = table(f"image,boxes,labels\na.jpg,\"{cell}\",\"['ant', 'bee']\"\nb.jpg,[],[]\nc.jpg,,\n")
    assert (data.wh.tolist(), data.class_names) == ([[30, 60], [7, 8]], ("ant", "bee"))
    assert (len(data.image_names), len(data.skipped)) == (3, 0) and data.locate(1).endswith("line 2")


def test_a_cell_does_not_say_what_its_numbers_mean(table, tmp_path):
    with pytest.raises(InputError, match=r"does not say.*--box-format xyxy.*--box-format xywh"):
        table('image,bbox\na.jpg,"[10, 20, 40, 80]"\n')
    data = table('image,w,h,bbox\na.jpg,45,90,"[10, 20, 40, 80]"\na.jpg,45,90,"[1, 2, 3]"\n')
    assert (data.wh.tolist(), places(data)) == ([[30, 60]], [("missing or not a number", 3)])
    columns = {"image": ["a"], "bbox": [[10, 20, 40, 80]]}
    pl.DataFrame(columns).write_parquet(tmp_path / "t.parquet")
    for source in (pd.DataFrame(columns), pl.DataFrame(columns), tmp_path / "t.parquet"):
        assert load(source, box_format="xywh").wh.tolist() == [[40, 80]]


def test_an_images_size_is_not_taken_for_a_boxs(table):
    rows = "".join(f"{at // 2}.jpg,640,480,{at * 50},{at * 20},30,60\n" for at in range(6))
    assert table(f"image,width,height,x,y,bw,bh\n{rows}").wh.tolist() == [[30, 60]] * 6
    for header in ("image,width,height,x,y,dx,dy", "image,w,h,a,b,c,d"):
        with pytest.raises(InputError, match=r"look like the image's.*not understood: .*--columns"):
            table(f"{header}\n{rows}")


def test_the_image_column_is_found_by_its_cells_or_its_lack_is_noted(table):
    data = table("scan,x,y,w,h\na.png,1,2,3,4\nb.png,1,2,3,4\n")
    assert (data.image_names, data.notes) == (("a.png", "b.png"), ())
    assert "No image column" in table("scan,x,y,w,h\na,1,2,3,4\n").notes[0]


def test_masked_rows_are_left_out_on_purpose():
    boxes = np.ma.masked_equal([[0, 0, 4, 5], [0, 0, 99, 5]], 99)
    for data in (load(boxes), Dataset.from_arrays(boxes[:, 2:])):
        assert (data.wh.tolist(), places(data), data.is_well_formed) == ([[4, 5]], [("masked", 1)], True)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_a_frames_column_names_count_wherever_it_is_given(make):
    frame = make({"h": [60], "w": [30]})
    assert load(frame).wh.tolist() == Dataset.from_arrays(frame).wh.tolist() == [[30, 60]]
    assert (
        load(frame, columns="w,h").wh.tolist() == load(make(np.array([[60, 30]]))).wh.tolist() == [[60, 30]]
    )
