"""Renders lines of text, and has PaddleOCR's pipeline read them."""

from typing import Any

from PIL import Image, ImageDraw, ImageFont


def read(
    lines: list[str], name: str, detector: str, recogniser: str, options: dict[str, Any]
) -> dict[str, Any]:
    from paddleocr import PaddleOCR

    page = Image.new("RGB", (640, 40 + 70 * len(lines)), "white")
    for row, line in enumerate(lines):
        ImageDraw.Draw(page).text((30, 30 + 70 * row), line, "black", ImageFont.load_default(36))
    page.save("page.png")
    pipeline = PaddleOCR(
        text_detection_model_name=f"{name}_det",
        text_detection_model_dir=detector,
        text_recognition_model_name=f"{name}_rec",
        text_recognition_model_dir=recogniser,
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
        use_textline_orientation=False,
        **options,
    )
    (result,) = pipeline.predict("page.png")
    boxes = [corners.tolist() for corners in result["rec_polys"]]
    return {
        "boxes": boxes,
        "texts": list(result["rec_texts"]),
        "scores": list(result["rec_scores"]),
    }
