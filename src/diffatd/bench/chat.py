"""One question about one picture, to a local model or to an OpenAI-compatible server."""

import base64
import io
import os
import time
from functools import cache
from typing import Any

from PIL import Image

from diffatd.bench.hub import pretrained
from diffatd.errors import DiffATDError, InputError
from diffatd.extras import need

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0
PASSING = (408, 409, 429, 500, 502, 503, 504)


def check_url(url: str) -> None:
    need("httpx")
    if not isinstance(url, str) or not url.startswith(("http://", "https://")):
        raise InputError(f"url must be like http://localhost:8000/v1, not {url!r}.")


def ask_server(
    picture: Image.Image, prompt: str, model: str, url: str, timeout: float, retries: int
) -> str:
    """Passing faults are retried. A reply of the wrong form is given as empty."""
    httpx, png = need("httpx"), io.BytesIO()
    picture.save(png, "png")
    image = {"url": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"}
    content = [{"type": "text", "text": prompt}, {"type": "image_url", "image_url": image}]
    body = {"model": model, "messages": [{"role": "user", "content": content}]}
    key = os.environ.get("OPENAI_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    for attempt in range(retries + 1):
        pause = FIRST_PAUSE * 2**attempt
        try:
            response = httpx.post(
                f"{url.rstrip('/')}/chat/completions", json=body, headers=headers, timeout=timeout
            )
        except httpx.TransportError as error:
            fault = f"{type(error).__name__} ({error})"
        else:
            if response.is_success:
                return _text(response)
            fault = f"status {response.status_code} ({response.text[:200]})"
            if response.status_code not in PASSING:
                break
            asked = response.headers.get("retry-after", "")
            pause = int(asked) if asked.isdecimal() else pause
        if attempt < retries:
            time.sleep(min(pause, LONGEST_PAUSE))
    raise DiffATDError(
        f"{url} gave {fault} on try {attempt + 1}; check the url, the model and OPENAI_API_KEY."
    )


def ask_local(picture: Image.Image, prompt: str, model: str, device: str, tokens: int) -> str:
    processor, net = _local(model, device)
    content = [{"type": "image"}, {"type": "text", "text": prompt}]
    chat = processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    inputs = processor(text=chat, images=[picture], return_tensors="pt").to(net.device)
    answer = net.generate(**inputs, max_new_tokens=tokens, do_sample=False)
    return processor.decode(answer[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


@cache
def _local(model: str, device: str) -> tuple[Any, Any]:
    processor = pretrained("AutoProcessor", model)
    # Or a small picture would be enlarged and cut into seventeen.
    processor.image_processor.do_image_splitting = False
    return processor, pretrained("AutoModelForImageTextToText", model, device)


def _text(response: Any) -> str:
    try:
        return str(response.json()["choices"][0]["message"]["content"] or "")
    except (ValueError, LookupError, TypeError):
        return ""
