"""From any of Pillow's modes, with or without transparency, to upright RGB."""

import cv2
import numpy as np
from PIL import Image, ImageOps

from memeapp.media.pictures import Pixels


def to_rgb(image: Image.Image) -> Pixels:
    image.load()
    if image.getexif().get(0x0112, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these at 255
        values = np.nan_to_num(np.asarray(image, dtype=np.float32)).clip(0)
        white = next((top for top in (1, 255, 4095, 65535) if values.max() <= top), values.max())
        grey = Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
        if "transparency" in image.info:
            grey.putalpha(Image.fromarray(values != image.info["transparency"]))
        image = grey
    if image.has_transparency_data:
        image = image.convert("RGBA")
        if image.getchannel("A").getextrema()[0] != 255:
            backdrop = Image.new("RGB", image.size, (_contrasting_grey(image),) * 3)
            backdrop.paste(image, mask=image)
            image = backdrop
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _contrasting_grey(image: Image.Image) -> int:
    """White, black or mid-grey: whichever hides the least of what borders on transparency."""
    alpha = np.asarray(image.getchannel("A"))
    visible = (alpha > alpha.max() // 2).astype(np.uint8)
    rim = visible > cv2.erode(visible, np.ones((3, 3), np.uint8))
    tones = np.asarray(image.convert("L"))[rim].astype(int)
    hidden = {grey: np.count_nonzero(abs(tones - grey) < 60) for grey in (255, 0, 128)}
    return next(
        grey for grey, lost in hidden.items() if lost <= min(hidden.values()) + tones.size / 50
    )
