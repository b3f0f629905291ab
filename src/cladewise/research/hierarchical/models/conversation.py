"""An ask as chat messages."""

from collections.abc import Callable
from typing import Any

from PIL import Image

from cladewise.research.hierarchical.asking import Ask, picture

Part = dict[str, Any]


def messages(ask: Ask, image_part: Callable[[Image.Image], Part]) -> list[Part]:
    earlier = []
    if ask.worked:
        shown, reply = ask.worked
        answer = {"role": "assistant", "content": [{"type": "text", "text": reply}]}
        earlier = [*messages(shown, image_part), answer]
    content = [image_part(picture(ask.photo)), {"type": "text", "text": ask.prompt}]
    return [*earlier, {"role": "user", "content": content}]
