"""Small label files and images, written by hand."""

import io

from PIL import Image

ROW = "0 0.5 0.5 0.2 0.4\n"
OTHER_ROW = "1 0.5 0.5 0.6 0.8\n"
HEADER = "filename,width,height,class,xmin,ymin,xmax,ymax\n"


def picture(width, height, kind="JPEG", orientation=None):
    image, file, options = Image.new("L", (width, height)), io.BytesIO(), {}
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][274] = orientation
    image.save(file, kind, **options)
    return file.getvalue()


def bndbox(*corners):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=False)
    return f"<bndbox>{''.join(f'<{tag}>{value}</{tag}>' for tag, value in tags)}</bndbox>"


def voc(*objects, head=""):
    """One object a line, from line 2."""
    return "\n".join(
        [f"<annotation>{head}", *(f"<object>{inner}</object>" for inner in objects), "</annotation>"]
    )


def places(data):
    return [(box.reason, box.position) for box in data.skipped]
